/// The kind of data that an armored block claims to hold (RFC 9580, 6.2.1). Only the packets inside can be relied on.
package enum ArmorLabel: String, Sendable, CaseIterable {
    case message = "MESSAGE"
    case publicKey = "PUBLIC KEY BLOCK"
    case privateKey = "PRIVATE KEY BLOCK"
    case signature = "SIGNATURE"

    /// The first line of a cleartext signed message (RFC 9580, 7.1).
    static let cleartextLine: String = "-----BEGIN PGP SIGNED MESSAGE-----"

    var headerLine: String { "-----BEGIN PGP \(rawValue)-----" }
    var tailLine: String { "-----END PGP \(rawValue)-----" }
}
