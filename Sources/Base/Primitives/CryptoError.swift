/// The reason why a primitive refused its input. No case carries secret bytes.
package enum CryptoError: Error, Equatable, CustomStringConvertible {
    /// An authentication tag, a key wrap's check value or a padding is wrong.
    case authenticationFailed
    /// A key has the wrong length or is no valid element of its group.
    case invalidKey
    /// Argon2 would need more than its share of the available memory. Both figures are in bytes.
    case notEnoughMemory(needed: Int, available: Int)
    /// A library failed with this message.
    case library(String)

    package var description: String {
        switch self {
        case .authenticationFailed: "the data does not match its authentication tag"
        case .invalidKey: "the key material is not valid"
        case .notEnoughMemory(let needed, let available):
            "Argon2 would need \(ByteCount(needed)) of memory, more than 75% of the \(ByteCount(available)) available"
        case .library(let reason): "a cryptographic library refused: \(reason)"
        }
    }
}

/// A condition of the machine that keeps a primitive from giving any answer, and that ends the program.
///
/// Callers take an error from a primitive to mean that their data is bad: a bad signature, a wrong password, a damaged
/// record. A disabled algorithm or a lack of memory says nothing about the data, so it is never thrown.
package enum UnrecoverableError: Error, Equatable, CustomStringConvertible {
    /// libgcrypt is in FIPS mode, and refuses the algorithm of this name.
    case disabledAlgorithm(String)
    /// libgcrypt is in FIPS mode, and may not lock this many bytes.
    case noLockedMemory(Int)
    case outOfMemory
    case outOfDescriptors

    private static let handler: Locked<@Sendable (UnrecoverableError) -> Never> = Locked { fatalError("\($0)") }

    /// Sets the function that tells the user and ends the program. Only the first thread that fails calls it.
    package static func handle(with body: @escaping @Sendable (UnrecoverableError) -> Never) {
        handler.withLock { $0 = body }
    }

    func terminate() -> Never { Self.handler.withLock { $0(self) } }

    package var description: String {
        switch self {
        case .disabledAlgorithm(let name): "\(name) is unavailable, because libgcrypt is in FIPS mode"
        case .noLockedMemory(let count): "libgcrypt is in FIPS mode, and cannot lock \(ByteCount(count)) of memory"
        case .outOfMemory: "out of memory"
        case .outOfDescriptors: "cannot start libgcrypt: too many open files"
        }
    }
}
