/// Why a primitive refused. No case carries secret bytes.
package enum CryptoError: Error, Equatable {
    /// An authentication tag, a key wrap's check value or a padding does not hold.
    case authenticationFailed
    /// A key has the wrong length or is no valid element of its group.
    case invalidKey
    /// Argon2 would need more than its share of the available memory. Both figures are in bytes.
    case notEnoughMemory(needed: Int, available: Int)
    /// A library refused, in its own words.
    case library(String)
}

extension CryptoError: CustomStringConvertible {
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
