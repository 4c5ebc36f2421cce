import OpenPGP
import Platform

extension Resources {
    /// This machine's threads, disk and memory.
    package static let system: Resources = Resources(
        threads: SystemThreads(), makeSpool: { EncryptedSpool() }, availableMemory: { Memory.available })
}
