import Primitives

/// What a member tells the room. It is signed, since all members hold the room's key.
package struct Post {
    package enum Content {
        case line(Block)
        /// The pieces that follow add up to `paddedSize` bytes, of which the first `size` are the file.
        case file(name: String, size: Int, paddedSize: Int)
        case piece(Block)
        /// Asks the host for new keys.
        case rekey
        case goodbye
    }

    let author: MemberID
    /// Counts the author's posts from 0.
    let number: UInt64
    let content: Content
    /// As it travels.
    let signed: Block

    init(_ content: Content, number: UInt64, by signer: Signer) throws {
        author = signer.member.id
        self.number = number
        self.content = content
        signed = try signer.sign(
            Block(joining: [author.bytes, number.bigEndianBytes(8), content.encoded]), for: "post")
    }

    /// Only a post that one of `members` signed can be read.
    init(_ signed: Block, byOneOf members: [Member]) throws {
        var cursor = Cursor(signed)
        let author = try MemberID(&cursor)
        guard let member = members.first(where: { $0.id == author }) else { throw FrameError.forged }
        cursor = Cursor(try member.verify(signed, for: "post", []))
        self.author = try MemberID(&cursor)
        number = try cursor.integer()
        content = try Content(cursor.rest())
        self.signed = signed
    }
}

extension Post.Content {
    package init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        switch try cursor.byte() {
        case 1: self = .line(try cursor.line())
        case 2:
            let (size, paddedSize): (Int, Int) = (try cursor.length(width: 4), try cursor.length(width: 4))
            guard size <= SharedFile.sizeLimit, (size...Padding.largest * 11 / 10).contains(paddedSize) else {
                throw FrameError.malformed
            }
            let name = String(decoding: try cursor.field(lengthWidth: 1), as: UTF8.self)
            self = .file(name: name, size: size, paddedSize: paddedSize)
        case 3:
            guard cursor.remaining.count <= SharedFile.pieceSize else { throw FrameError.malformed }
            self = .piece(cursor.rest())
        case 4: self = .rekey
        case 5: self = .goodbye
        default: throw FrameError.malformed
        }
        try cursor.finish()
    }

    fileprivate var encoded: Block {
        switch self {
        case .line(let text): return Block(joining: [[1] as [UInt8], text])
        case .file(let name, let size, let paddedSize):
            let sizes: [UInt8] = size.bigEndianBytes(4) + paddedSize.bigEndianBytes(4)
            return Block([2] + sizes + Array(name.utf8.prefix(255)).prefixed(lengthWidth: 1))
        case .piece(let bytes): return Block(joining: [[3] as [UInt8], bytes])
        case .rekey: return [4]
        case .goodbye: return [5]
        }
    }
}
