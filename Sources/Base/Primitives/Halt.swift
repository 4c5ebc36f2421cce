/// Ends the program when the machine keeps a primitive from giving any answer.
///
/// Callers take an error from a primitive as a verdict on their data: a bad signature, a wrong password, a damaged
/// record. A withheld algorithm or a lack of memory says nothing about the data, so it is never thrown.
package enum Halt: Error, Equatable, CustomStringConvertible {
    /// libgcrypt is in FIPS mode, and refuses the algorithm of this name.
    case withheld(String)
    /// libgcrypt is in FIPS mode, and may not lock this many bytes.
    case noLockedMemory(Int)
    case outOfMemory
    case outOfDescriptors

    private static let handler: Locked<@Sendable (Halt) -> Never> = Locked { fatalError("\($0)") }

    /// Sets how the program tells its user and ends. Only the first thread that halts gets to call `body`.
    package static func handle(with body: @escaping @Sendable (Halt) -> Never) {
        handler.withLock { $0 = body }
    }

    func now() -> Never {
        Self.handler.withLock { $0(self) }
    }

    package var description: String {
        switch self {
        case .withheld(let name): "\(name) is unavailable, because libgcrypt is in FIPS mode"
        case .noLockedMemory(let count): "libgcrypt is in FIPS mode, and cannot lock \(ByteCount(count)) of memory"
        case .outOfMemory: "out of memory"
        case .outOfDescriptors: "cannot start libgcrypt: too many open files"
        }
    }
}
