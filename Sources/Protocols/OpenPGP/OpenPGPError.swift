import Primitives

/// Why OpenPGP data could not be used. The cases differ by what the user does next.
package enum OpenPGPError: Error, Equatable, CustomStringConvertible {
    /// The data breaks the format, as described.
    case malformed(String)
    /// The data ends inside a packet.
    case truncated
    /// Good OpenPGP, but of another kind than was wanted.
    case unexpected(Content, wanted: Content)
    case unsupportedAlgorithm(String)
    /// A post-quantum algorithm whose library this machine lacks.
    case unavailableAlgorithm(String)
    /// The secret of a Kyber key was offered, or would be needed.
    case kyberSecret
    case unsupportedVersion(String)
    case overLimit(Limit)
    /// A Symmetrically Encrypted Data packet, which anyone could have changed (RFC 9580, 5.7).
    case noIntegrityProtection
    /// A wrong session key and a changed ciphertext, which must not be told apart (RFC 9580, 13.5).
    case decryptionFailed
    /// No secret key at hand fits any of these recipients. Nil is a hidden one.
    case noSecretKey(recipients: [KeyHandle?])
    /// The message opens with a password, and none was given.
    case passwordNeeded
    case wrongMessagePassword
    case wrongKeyPassword(Fingerprint)
    /// None of the passwords that were given opens this secret key.
    case lockedKey(Fingerprint)
    /// The secret that is kept for this key is not one of its algorithm.
    case damagedSecretKey(Fingerprint)
    case cannotEncrypt(to: Fingerprint, KeyProblem)
    case cannotSign(with: Fingerprint, KeyProblem)
    case cannotCertify(with: Fingerprint, KeyProblem)
    case noKeysInInput
    case severalMessages
    /// Data that was to be signed as text is not UTF-8.
    case notText

    package var description: String {
        switch self {
        case .malformed(let reason): "damaged OpenPGP data: \(reason)"
        case .truncated: "the data is cut off: it ends inside a packet"
        case .unexpected(let found, let wanted): "this is \(found), not \(wanted)"
        case .unsupportedAlgorithm(let name): "unsupported algorithm: \(name)"
        case .unavailableAlgorithm(let name): UnrecoverableError.missingAlgorithm(name).description
        case .kyberSecret: "unsupported algorithm: the secret of a Kyber (LibrePGP) key cannot be imported or used"
        case .unsupportedVersion(let name): "unsupported version: \(name)"
        case .overLimit(let limit): "over the limit of \(limit)"
        case .noIntegrityProtection: "the message has no integrity protection, so anyone could have changed it"
        case .decryptionFailed: "cannot decrypt: the message was damaged or changed, or is not for this key"
        case .noSecretKey(let recipients):
            "no secret key for this message, which is encrypted to " + Self.list(recipients)
        case .passwordNeeded: "the message is encrypted with a password"
        case .wrongMessagePassword: "wrong password for this message"
        case .wrongKeyPassword(let key): "wrong password for the secret key \(key)"
        case .cannotEncrypt(let key, let problem): "cannot encrypt to \(key): \(problem)"
        case .cannotSign(let key, let problem): "cannot sign with \(key): \(problem)"
        case .lockedKey(let key): "the secret key \(key) is locked, and no password that was given opens it"
        case .cannotCertify(let key, let problem): "cannot certify with \(key): \(problem)"
        case .damagedSecretKey(let key): "cannot decrypt: the secret of the key \(key) is damaged"
        case .noKeysInInput: "there is no key in the input"
        case .severalMessages: "the input holds more than one message"
        case .notText: "the input is not UTF-8 text"
        }
    }

    package var isUnavailable: Bool { if case .unavailableAlgorithm = self { true } else { false } }

    private static func list(_ recipients: [KeyHandle?]) -> String {
        let names: [String] = recipients.prefix(8).map { $0?.description ?? "a hidden recipient" }
        return names.joined(separator: ", ") + (recipients.count > 8 ? " and \(recipients.count - 8) more" : "")
    }
}

/// The kinds of OpenPGP data that people exchange.
package enum Content: String, Sendable, CustomStringConvertible {
    case publicKey = "a public key"
    case secretKey = "a secret key"
    case key = "a key"
    case revocation = "a revocation certificate"
    case detachedSignature = "a detached signature"
    case message = "a message"
    case encryptedMessage = "an encrypted message"
    case signedMessage = "a signed message"
    case unencryptedMessage = "a message that is not encrypted"

    package var description: String { rawValue }

    /// Tells what a sequence that starts with a packet of this type is.
    package init?(startingWith type: PacketType) {
        switch type {
        case .publicKey: self = .publicKey
        case .secretKey: self = .secretKey
        case .signature: self = .detachedSignature
        case .onePassSignature: self = .signedMessage
        case .compressedData, .literalData: self = .unencryptedMessage
        case _ where type.startsEncryptedMessage: self = .encryptedMessage
        default: return nil
        }
    }
}

/// Parses the fields of one packet. A field that runs past its end makes the packet malformed (RFC 9580, 4.1).
func parse<Value>(_ body: Block, as name: String, _ fields: (inout Cursor) throws -> Value) throws -> Value {
    var cursor = Cursor(body)
    do {
        return try fields(&cursor)
    } catch is Cursor.Truncated {
        throw OpenPGPError.malformed("\(name) is too short for its fields")
    }
}
