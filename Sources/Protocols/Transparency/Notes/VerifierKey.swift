import Primitives

/// A named Ed25519 public key, written `name+ID+base64(type, key)` (c2sp.org/signed-note).
package struct VerifierKey: Sendable, Equatable, CustomStringConvertible {
    package enum Role: UInt8, Sendable {
        case log = 0x01
        /// Signs a time along with the note (c2sp.org/tlog-cosignature).
        case witness = 0x04
    }

    package let name: String
    package let role: Role
    package let publicKey: [UInt8]
    let id: [UInt8]

    package init(name: String, role: Role, publicKey: [UInt8]) throws(ProofError) {
        guard Self.isName(name) else { throw .malformed(.verifierKey, "its name is empty, or has a space or a plus") }
        guard publicKey.count == 32 else { throw .malformed(.verifierKey, "the key is not 32 bytes long") }
        self.name = name
        self.role = role
        self.publicKey = publicKey
        id = Array(Hash.Algorithm.sha256.digest(of: [UInt8](lines: [name]) + [role.rawValue] + publicKey).prefix(4))
    }

    package init(_ text: String) throws(ProofError) {
        let parts: [Line] = Array(text.utf8)
            .split(separator: UInt8(ascii: "+"), maxSplits: 2, omittingEmptySubsequences: false)
        guard parts.count == 3, let key = parts[2].decodedBase64, let type = key.first else {
            throw .malformed(.verifierKey, "it is not NAME+ID+KEY")
        }
        guard let role = Role(rawValue: type) else { throw .unsupportedKey(name: parts[0].string, type: type) }
        try self.init(name: parts[0].string, role: role, publicKey: Array(key.dropFirst()))
        guard [UInt8](hex: parts[1].string) == id else {
            throw .malformed(.verifierKey, "its ID does not fit its name and key")
        }
    }

    package static func isName(_ text: String) -> Bool {
        !text.isEmpty && !text.unicodeScalars.contains { $0 == "+" || $0 < " " || $0.properties.isWhitespace }
    }

    /// The name and the ID, by which a signature line names it.
    package var label: String { "\(name)+\(id.hex.lowercased())" }
    package var description: String { "\(label)+\(([role.rawValue] + publicKey).base64)" }

    /// `signature` is what follows the key ID.
    func verifies(_ signature: [UInt8], of text: [UInt8]) -> Bool {
        guard role == .witness else { return EdwardsCurve.ed25519.verify(signature, of: text, publicKey: publicKey) }
        var fields = Cursor(signature)
        guard let time = try? fields.integer(UInt64.self), time <= Int64.max else { return false }
        let message = [UInt8](lines: ["cosignature/v1", "time \(time)"]) + text
        return EdwardsCurve.ed25519.verify([UInt8](revealing: fields.rest()), of: message, publicKey: publicKey)
    }
}

/// The secret half of a log's verifier key.
package struct NoteSigner: Sendable {
    package let verifier: VerifierKey
    private let seed: SecretBytes

    package init(name: String, seed: SecretBytes) throws {
        verifier = try VerifierKey(name: name, role: .log, publicKey: EdwardsCurve.ed25519.publicKey(seed: seed))
        self.seed = seed
    }

    /// `text` ends in a line feed.
    package func sign(_ text: [UInt8]) throws -> SignedNote {
        let signature: [UInt8] = try verifier.id + EdwardsCurve.ed25519.sign(text, seed: seed)
        return try SignedNote(text + [UInt8](lines: ["", "\(SignedNote.dash)\(verifier.name) \(signature.base64)"]))
    }
}
