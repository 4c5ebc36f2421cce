import Primitives

/// The first 16 bytes of a hash of a member's signing key.
package struct MemberID: Hashable, Sendable {
    private static let count: Int = 16

    let bytes: [UInt8]

    init(signingKey: [UInt8]) throws { bytes = Array(try digest(for: "member", signingKey).prefix(Self.count)) }
    init(_ cursor: inout Cursor) throws { bytes = try cursor.bytes(Self.count) }

    /// For comparing by another way, in groups of four hexadecimal digits.
    package var fingerprint: String {
        stride(from: 0, to: Self.count, by: 2).map { Array(bytes[$0..<$0 + 2]).hex }.joined(separator: " ")
    }
}

/// Someone in a room, with the Ed25519 key that they made for it.
package struct Member: Equatable, Sendable {
    package let id: MemberID
    package var name: Name
    private let signingKey: [UInt8]

    init(_ name: Name, signingKey: [UInt8]) throws {
        id = try MemberID(signingKey: signingKey)
        self.name = name
        self.signingKey = signingKey
    }

    init(reading cursor: inout Cursor) throws {
        let signingKey: [UInt8] = try cursor.bytes(keySize)
        try self.init(Name(reading: &cursor), signingKey: signingKey)
    }

    var encoded: [UInt8] { signingKey + name.encoded }

    /// What `Signer.sign` was given, if this member signed it for that purpose and context.
    func verify(_ signed: Block, for purpose: String, _ context: [UInt8]) throws -> Block {
        let content: Block = signed.dropLast(Signer.signatureCount)
        let signature = [UInt8](revealing: signed.suffix(Signer.signatureCount))
        guard
            EdwardsCurve.ed25519.verify(
                signature, of: try digest(for: purpose, context, content), publicKey: signingKey)
        else { throw FrameError.forged }
        return content
    }
}

/// This process as a member. Its key serves one visit to one room, so a signature cannot be carried to another.
struct Signer {
    static let signatureCount: Int = 64

    let member: Member
    private let seed: SecretBytes = EdwardsCurve.ed25519.generateSeed()

    init(_ name: Name) throws { member = try Member(name, signingKey: EdwardsCurve.ed25519.publicKey(seed: seed)) }

    /// `content`, then its signature. All contexts of one purpose have the same length.
    func sign(_ content: Block, for purpose: String, _ context: [UInt8] = []) throws -> Block {
        Block(joining: [content, try EdwardsCurve.ed25519.sign(digest(for: purpose, context, content), seed: seed)])
    }
}
