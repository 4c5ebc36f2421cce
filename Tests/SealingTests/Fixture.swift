import Foundation
import Primitives
import Sealing
import TestSupport
import Testing

extension Domain {
    static let notes = Domain("notes")
    static let settings = Domain("settings")
}

extension Protection {
    static let usual = Protection.standard(passphrase: "one".secret, newRecoveryCode: true).cheap

    var cheap: Protection {
        var cheap = self
        cheap.cost = Argon2id(passes: 1, lanes: 1, memoryKiB: 8)
        return cheap
    }
}

struct Abandoned: Error {}

/// A home in a temporary folder.
struct Fixture {
    static let fingerprint = hex("0123456789ABCDEF0123456789ABCDEF01234567")
    static let secret = "the secret half of a key".secret

    let folder: TemporaryFolder
    var home: Home { Home(folder: folder.path) }

    init() throws { folder = try TemporaryFolder() }

    func open() throws -> ProtectedStore { try #require(try ProtectedStore.open(home)) }

    /// Sets the store up with one secret and one indexed row, and returns the recovery code.
    @discardableResult
    func populate(_ protection: Protection = .usual) throws -> SecretBytes? {
        try ProtectedStore.openOrCreate(home).write(settingUp: protection) { transaction, authentication in
            try transaction.seal(Self.secret, as: Self.fingerprint, with: authentication)
            try transaction.put("Annabelle".bytes, in: .notes, key: Self.fingerprint, indexedBy: ["ann@".bytes])
        }.recoveryCode
    }

    func unseal(_ passphrase: String?, id: [UInt8] = fingerprint) throws -> SecretBytes {
        let store = try open()
        let authentication = try store.authenticate(passphrase: passphrase?.secret)
        return try store.read { try $0.unseal(id, with: authentication) }
    }

    /// Every file and its contents.
    func files() throws -> [String: [UInt8]] {
        let names = try folder.entries().filter { $0.contains("/") }
        return Dictionary(uniqueKeysWithValues: try names.map { ($0, try folder.read($0)) })
    }

    /// Recovers the store, and goes on whatever it is warned of.
    @discardableResult
    func recover(with code: SecretBytes, as protection: Protection = .usual) throws -> Resealed {
        try ProtectedStore.recover(home, code: code, choosing: { _ in protection }, consulting: { _ in })
    }

    func loseDevice() throws { try FileManager.default.removeItem(atPath: home.deviceFolder.text) }
}
