import Primitives

/// The first 16 bytes of a hash of a member's signing key.
package struct MemberID: Hashable, Sendable {
    private static let size: Int = 16

    let bytes: [UInt8]

    init(signingKey: [UInt8]) throws { bytes = Array(try digest(for: "member", signingKey).prefix(Self.size)) }
    init(_ cursor: inout Cursor) throws { bytes = try cursor.bytes(Self.size) }

    /// The ID in groups of four hexadecimal digits, for users to compare over another channel.
    package var fingerprint: String {
        stride(from: 0, to: Self.size, by: 2).map { Array(bytes[$0..<$0 + 2]).hex }.joined(separator: " ")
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

    /// Returns the content of `signed`, and throws unless this member signed it for that purpose and context.
    func verify(_ signed: Block, for purpose: String, _ context: [UInt8]) throws -> Block {
        let content: Block = signed.dropLast(Signer.signatureSize)
        let signature = [UInt8](revealing: signed.suffix(Signer.signatureSize))
        guard
            EdwardsCurve.ed25519.verify(
                signature, of: try digest(for: purpose, context, content), publicKey: signingKey)
        else { throw FrameError.forged }
        return content
    }
}

/// The local member and its signing key. The key serves one visit to one room, so a signature cannot be carried to
/// another.
struct Signer {
    static let signatureSize: Int = 64

    let member: Member
    private let seed: SecretBytes = EdwardsCurve.ed25519.generateSeed()

    init(_ name: Name) throws { member = try Member(name, signingKey: EdwardsCurve.ed25519.publicKey(seed: seed)) }

    /// Returns `content` followed by its signature. All contexts of one purpose must have the same size.
    func sign(_ content: Block, for purpose: String, _ context: [UInt8] = []) throws -> Block {
        Block(joining: [content, try EdwardsCurve.ed25519.sign(digest(for: purpose, context, content), seed: seed)])
    }
}

/// The members of a room as one of them sees it, and the progress of each member's posts.
struct Roster {
    /// The most members, counting the host.
    static let limit: Int = 16

    /// The members in order of arrival, so the host is first.
    private(set) var members: [Member] = []
    private var lastNumbers: [MemberID: UInt64] = [:]
    private var files: [MemberID: IncomingFile] = [:]

    subscript(id: MemberID) -> Member? { members.first { $0.id == id } }

    mutating func add(_ member: Member) throws(FrameError) {
        let isNew: Bool = !members.contains { $0.id == member.id || $0.name.matches(member.name.description) }
        guard isNew, members.count < Self.limit else { throw .malformed }
        members.append(member)
    }

    mutating func remove(_ id: MemberID) {
        members.removeAll { $0.id == id }
        lastNumbers[id] = nil
        files[id] = nil
    }

    /// Returns the event that a post is for `reader`. An author's posts must be consecutive, so that not even the host
    /// can repeat one or leave one out of the middle.
    mutating func read(_ post: Post, as reader: MemberID) throws -> RoomEvent? {
        guard let author = self[post.author] else { throw FrameError.replayed }
        if let last = lastNumbers[author.id], post.number != last &+ 1 { throw FrameError.replayed }
        lastNumbers[author.id] = post.number
        var arriving: IncomingFile? = files.removeValue(forKey: author.id)
        switch post.content {
        case .line(let text): return author.id == reader ? nil : .heard(text, from: author.name)
        case .file(let name, let size, let paddedSize):
            files[author.id] = IncomingFile(name: name, size: size, paddedSize: paddedSize)
        case .piece(let piece):
            // A newcomer may get pieces of a file whose start it missed. A wrong piece spoils only its author's file.
            do {
                if let file = try arriving?.add(piece) {
                    return author.id == reader ? .sent(fileName: file.name) : .file(file, from: author.name)
                }
                files[author.id] = arriving
            } catch { break }
        case .rekey: return .rekeying(by: author.name)
        case .goodbye: break
        }
        return nil
    }
}
