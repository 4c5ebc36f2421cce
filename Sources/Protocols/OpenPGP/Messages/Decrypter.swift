import Primitives

/// Finds the session key of a message with what the user has. It asks for as little as it can: a secret key is
/// opened, and a password asked for, only when the message could use it.
package struct Decrypter {
    /// A secret key that has not been opened yet.
    package struct Key {
        let publicKey: PublicKey
        let owner: Fingerprint
        let open: () throws -> SecretKey

        /// `owner` is the fingerprint of the primary key.
        package init(_ publicKey: PublicKey, of owner: Fingerprint, open: @escaping () throws -> SecretKey) {
            self.publicKey = publicKey
            self.owner = owner
            self.open = open
        }
    }

    /// How a message was opened.
    package struct Opening: Sendable {
        /// It names its cipher.
        package let sessionKey: SessionKey
        /// The primary key whose subkey opened it. Nil for a password or a given session key.
        package let recipient: Fingerprint?
        /// The key or subkey that opened it.
        package var key: PublicKey?
    }

    package var sessionKeys: [SessionKey] = []
    package var passwords: [SecretBytes] = []
    /// The keys that may be the one named, or all for a hidden recipient.
    package var keys: (KeyHandle?) throws -> [Key] = { _ in [] }
    /// Asks for a password, told how many were wrong so far. Nil gives up.
    package var askPassword: (Int) throws -> SecretBytes? = { _ in nil }

    package init() {}

    func open(_ message: EncryptedMessage, _ resources: Resources) throws -> Opening {
        var search = PasswordSearch(message: message, resources: resources)
        let given: [SessionKey] = sessionKeys.compactMap(message.completing)
        if let key = try given.first(where: message.seemsToOpen) ?? search.key(from: passwords) {
            return Opening(sessionKey: key, recipient: nil)
        }
        let outcome: KeySearch = try searchKeys(for: message)
        if let opening = outcome.opening { return opening }
        // A session key that did not decrypt must look like one that did (RFC 9580, 13.5).
        if outcome.triedNamedKey { return Opening(sessionKey: try message.decoy(), recipient: nil) }
        if let error = outcome.error ?? search.error { throw error }
        if !given.isEmpty { return Opening(sessionKey: try message.decoy(), recipient: nil) }

        var asked: Int = 0
        while passwords.isEmpty, !message.passwordPackets.isEmpty, let password = try askPassword(asked) {
            asked += 1
            if let key = try search.key(from: [password]) { return Opening(sessionKey: key, recipient: nil) }
            if let error = search.error { throw error }
        }
        if !message.passwordPackets.isEmpty, asked + passwords.count > 0 { throw OpenPGPError.wrongMessagePassword }
        if outcome.attempts > 0, message.passwordPackets.isEmpty {
            return Opening(sessionKey: try message.decoy(), recipient: nil)
        }
        throw Self.reasonForNoKey(in: message)
    }

    private struct KeySearch {
        var opening: Opening?
        var attempts: Int = 0
        var triedNamedKey: Bool = false
        /// The first key that would not open. Another may still serve.
        var error: (any Error)?
    }

    private func searchKeys(for message: EncryptedMessage) throws -> KeySearch {
        var search = KeySearch()
        var opened: [Fingerprint: Result<SecretKey, any Error>] = [:]
        var found: [KeyHandle?: [Key]] = [:]
        for packet in message.recipientPackets.sorted(by: { $0.recipient != nil && $1.recipient == nil }) {
            let candidates: [Key] = try found[packet.recipient] ?? keys(packet.recipient)
            found[packet.recipient] = candidates
            var isDecisive: Bool = false
            for key in candidates where packet.couldBe(for: key.publicKey) && key.publicKey.isSupported {
                search.attempts += 1
                try Limit.secretKeyAttempts.check(search.attempts)
                let secret: Result<SecretKey, any Error> =
                    opened[key.publicKey.fingerprint] ?? Result(catching: key.open)
                opened[key.publicKey.fingerprint] = secret
                if case .failure(let error) = secret { search.error = search.error ?? error }
                guard case .success(let secret) = secret else { continue }
                search.triedNamedKey = search.triedNamedKey || packet.recipient != nil
                isDecisive = packet.recipient != nil && packet.algorithm.usesPKCS1Padding
                if let sessionKey = secret.decrypt(packet).flatMap(message.completing) {
                    return KeySearch(opening: Opening(sessionKey: sessionKey, recipient: key.owner, key: key.publicKey))
                }
            }
            // Were a later packet to open the message, its sender would learn that this one's padding was wrong.
            if isDecisive { break }
        }
        return search
    }

    private static func reasonForNoKey(in message: EncryptedMessage) -> OpenPGPError {
        let recipients: [PublicKeyEncryptedSessionKey] = message.recipientPackets
        if !message.passwordPackets.isEmpty { return .passwordNeeded }
        if recipients.contains(where: \.algorithm.isSupported) {
            return .noSecretKey(recipients: recipients.map(\.recipient))
        }
        return recipients.first.map { .unsupportedAlgorithm($0.algorithm.description) } ?? message.skipped
            ?? .malformed("the message has no session key packet that goes with its encrypted data")
    }
}

/// Tries passwords on a message's password packets, within the limits on attempts and on Argon2's work.
private struct PasswordSearch {
    let message: EncryptedMessage
    let resources: Resources
    /// Why a packet could not be tried, such as a want of memory.
    private(set) var error: (any Error)?
    private var attempts: Int = 0
    private var argon2Work: Int = 0

    init(message: EncryptedMessage, resources: Resources) {
        self.message = message
        self.resources = resources
    }

    mutating func key(from passwords: [SecretBytes]) throws -> SessionKey? {
        for password in passwords.flatMap(\.spellings) {
            for packet in message.passwordPackets {
                attempts += 1
                try Limit.passwordAttempts.check(attempts)
                try Limit.argon2Work.check(argon2Work)
                let found: SessionKey?
                do {
                    found = try packet.decrypt(with: password, resources).flatMap(message.completing)
                } catch {
                    self.error = self.error ?? error
                    continue
                }
                argon2Work += packet.stringToKey.argon2Work
                if let found, try packet.mode != nil || message.seemsToOpen(with: found) { return found }
            }
        }
        return nil
    }
}
