import Foundation
import Platform
import TestSupport
import Testing

/// Each entry belongs to a store of the test's own, and ends by itself. Tests/Interop has the case without a keyring.
@Suite(.enabled("many containers forbid the kernel keyring") { (try? KernelKey(named: "cypher:test").remove()) != nil })
struct UnlockTests {
    let ann: Owner

    init() throws { ann = try Owner() }

    func expectLocked(at place: SourceLocation = #_sourceLocation) throws {
        try ann.withoutPassphrase.attempt("decrypt", input: ann.letter).expectRefusal(67, at: place)
    }

    func entry() throws -> [UInt8]? {
        let label = try #require(Path(ann.user.folder["home/store"]).inodeLabel)
        return try KernelKey(named: "cypher:" + label).read(count: 32 + 32)?.array
    }

    @Test func unlockServesOneStoreUntilLock() throws {
        try ann.user.attempt("unlock", "--for", "0s").expectRefusal(37)
        try ann.user.attempt("unlock", "--passphrase-file", "other").expectRefusal(67)
        try expectLocked()
        try ann.user.run("unlock", "--for", "60s")
        try ann.expectLetterOpens(as: ann.withoutPassphrase)
        #expect(try ann.status().unlocked && entry()?.contains("herons".bytes) == false)
        try ann.user.attempt("decrypt", "--passphrase-file", "other", input: ann.letter).expectRefusal(67)
        try ann.user.shell("cp -a home copy").succeeded()
        try ann.withoutPassphrase.attempt("decrypt", "--home", "copy", input: ann.letter).expectRefusal(67)
        try ann.user.run("lock")
        try expectLocked()
        #expect(try ann.user.run("lock").errors.contains("was not unlocked"))
    }

    @Test func theLastUnlockSetsTheEnd() throws {
        try ann.user.run("unlock", "--for", "60s")
        try ann.user.run("unlock", "--for", "1s")
        for _ in 0..<300 where try entry() != nil { usleep(100_000) }
        try expectLocked()
    }

    @Test func theCacheChangesNothingAndEndsWithAChange() throws {
        try ann.user.run("unlock", "--for", "60s")
        for words in [["unlock"], ["store", "mode", "device"], ["store", "passphrase"], ["store", "enclave", "tpm"]] {
            try ann.withoutPassphrase.attempt(words).expectRefusal(67, "--passphrase-file")
        }
        try ann.user.run("store", "recovery-code", "--recovery-code-out", "second")
        #expect(try entry() == nil)
        try ann.user.run("unlock", "--for", "60s")
        try ann.user.run("store", "reset", "--yes")
        #expect(try entry() == nil)
    }
}
