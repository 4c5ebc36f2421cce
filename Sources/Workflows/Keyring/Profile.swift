import OpenPGP
import Primitives

/// A set of algorithms that go together. Another profile is one more row of `all`.
package struct Profile: Sendable {
    package let name: String
    let aliases: [String]
    let version: UInt8
    let primaryKey: SecretKey.Kind
    let encryptionKey: SecretKey.Kind
    package let preferences: Preferences
    /// For exported secret keys and for password messages.
    package let passwordCost: PasswordCost
    package let isReadByGnuPG: Bool

    package static let universal: Profile = Profile(
        name: "universal", aliases: ["a", "v4"], version: 4, primaryKey: .ed25519Legacy,
        encryptionKey: .curve25519Legacy, preferences: Preferences(ciphers: [.aes256], ciphersuites: nil),
        passwordCost: .iterated(codedCount: 255), isReadByGnuPG: true)

    package static let advanced: Profile = Profile(
        name: "advanced", aliases: ["b", "v6"], version: 6, primaryKey: .ed448, encryptionKey: .x448,
        preferences: Preferences(
            ciphers: [.aes256], ciphersuites: [Ciphersuite(.aes256, .ocb), Ciphersuite(.aes256, .gcm)]),
        passwordCost: .argon2(passes: 3, lanes: 4, memoryExponent: 19), isReadByGnuPG: false)

    /// The default first.
    package static let all: [Profile] = [universal, advanced]

    package static func named(_ name: String) -> Profile? {
        all.first { ([$0.name] + $0.aliases).contains(name.lowercased()) }
    }

    /// The profile that suits a key, also one that was made elsewhere.
    package static func of(_ key: PublicKey) -> Profile {
        all.first { $0.version == key.version } ?? universal
    }

    package func passwords(_ secrets: [SecretBytes]) -> Encrypter.Passwords {
        Encrypter.Passwords(secrets, cost: passwordCost, preferences: preferences)
    }
}
