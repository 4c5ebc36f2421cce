import Keyring
import OpenPGP
import Platform
import Primitives
import Profiles
import Sealing
import Store

/// One check that this build, with this machine's libraries, computes what it should.
package struct SelfTest {
    struct Mismatch: Error, CustomStringConvertible {
        let description: String
    }

    package let name: String
    let run: () throws -> Void

    /// Known answers, then round trips. Those keep their stores in `folder`.
    package static func all(in folder: Path) -> [SelfTest] {
        let profiles: [SelfTest] = Profile.all.map { profile in
            SelfTest(name: "round trip: the \(profile.name) profile") { try exchangeMessage(in: profile) }
        }
        let sealing = SelfTest(name: "round trip: sealing") { try sealKey(in: Home(folder: folder.text)) }
        return knownAnswers + profiles + [sealing]
    }

    /// Runs it. Nil if it passes. A lack of memory says nothing about the build, so that is thrown.
    package func problem() throws -> String? {
        do {
            try run()
            return nil
        } catch {
            if case CryptoError.notEnoughMemory = error { throw error }
            return "\(error)"
        }
    }

    static func demand(_ holds: Bool, else problem: String) throws {
        guard holds else { throw Mismatch(description: problem) }
    }

    private static func makeKey(_ profile: Profile) throws -> NewKey {
        try NewKey(profile, userIDs: [UserID("Self-test")], expires: nil, at: .now)
    }

    /// The message is long enough for several chunks, and for the threads.
    private static func exchangeMessage(in profile: Profile) throws {
        let key: NewKey = try makeKey(profile)
        let plaintext = Block(Random.bytes(2 << 20))
        let sent = MemorySink()
        let recipient: Recipient = try key.certificate.validated(at: .now).recipient()
        try Message.encrypt(
            MemorySource(plaintext), to: sent, for: [recipient], signedBy: Array(key.secrets.prefix(1)), armor: false,
            .system)
        try demand(
            try read(sent.contents, with: key).constantTimeEquals(plaintext), else: "the message came back changed")

        var changed = [UInt8](revealing: sent.contents)
        changed[changed.count / 2] ^= 1
        try demand((try? read(Block(changed), with: key)) == nil, else: "a changed message was accepted")
    }

    private static func read(_ message: Block, with key: NewKey) throws -> Block {
        var keys = DecryptionKeys()
        keys.keys = { _ in key.secrets.map { ($0, key.certificate.fingerprint) } }
        var signer = KeyFile()
        try signer.read(InputReader(MemorySource(key.certificate.packets.encoded)))
        let policy = SignaturePolicy(signers: FileSigners(signer), requiresValidSignature: true)
        let received = SpooledPlaintext(.system)
        do {
            try Message.decrypt(InputReader(MemorySource(message)), to: received, keys: keys, policy: policy, .system)
        } catch is NoValidSignature {
            throw Mismatch(description: "the signature does not hold")
        }
        return try received.contents?.collect(limit: message.count) ?? []
    }

    private static func sealKey(in home: Home) throws {
        let (key, passphrase) = (try makeKey(.universal), Random.secret(16))
        _ = try Keyring(StoreSession(home: home, passphrases: FixedPassphrase(passphrase: passphrase))).add(key) { _ in
        }
        func unseal(with passphrase: SecretBytes) throws -> [SecretBytes] {
            let keyring = Keyring(StoreSession(home: home, passphrases: FixedPassphrase(passphrase: passphrase)))
            return try key.secrets.map { try keyring.secretKey($0.publicKey, to: "test it").fields }
        }
        try demand(try unseal(with: passphrase) == key.secrets.map(\.fields), else: "the key came back changed")
        try demand((try? unseal(with: Random.secret(16))) == nil, else: "a wrong passphrase was accepted")
    }
}

extension SelfTest {
    /// The libraries that `cypher` computes and stores with, whether they were linked in or loaded.
    package static var libraries: [(name: String, version: String)] { Libraries.versions + [("SQLite", sqliteVersion)] }
}
