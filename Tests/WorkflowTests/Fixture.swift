import Keyring
import Platform
import Primitives
import Profiles
import Sealing
import TestSupport

@testable import OpenPGP

/// A keyring in a temporary folder, whose store needs no passphrase.
struct Fixture {
    let folder: TemporaryFolder
    let keyring: Keyring

    init() throws {
        folder = try TemporaryFolder()
        keyring = Keyring(StoreSession(home: Home(folder: folder.path), passphrases: FixedPassphrase()))
    }

    /// The same store, as another process would open it.
    func reopened() -> Keyring { Keyring(StoreSession(home: keyring.session.home, passphrases: FixedPassphrase())) }

    @discardableResult
    func add(_ key: NewKey) throws -> StoredKey { try keyring.add(key) { _ in } }

    @discardableResult
    func receive(_ packets: [Packet]) throws -> ImportReport {
        var file = KeyFile()
        try file.read(InputReader(MemorySource(Block(packets.encoded)), threads: Resources.system.threads) { _ in })
        return try keyring.importKeys(file) { packet, _ in try packet.unlock(with: NewKey.password, .system) }
    }

    func recipient(_ query: String) throws -> Fingerprint { try keyring.recipient(query, at: .now).key.fingerprint }
}

extension NewKey {
    static let password = "herons".secret

    /// A key that was made an hour ago.
    init(_ userID: String, expires: Time? = nil) throws {
        try self.init(.universal, userIDs: [UserID(userID)], expires: expires, at: .now + -3600)
    }

    var fingerprint: Fingerprint { certificate.fingerprint }
    var packets: [Packet] { certificate.packets }
    var certifier: Certifier { Certifier(primaryKey: secrets[0], at: .now + -60) }

    func revoked() throws -> Certificate {
        try certifier.revoking(.primaryKey(certificate.primaryKey), reason: .retired, in: certificate)
    }

    func secretPackets() throws -> [Packet] {
        try certificate.secretPackets(secrets, password: Self.password, cost: .iterated(codedCount: 0), .system)
    }
}
