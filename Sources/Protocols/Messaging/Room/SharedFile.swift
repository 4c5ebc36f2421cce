import Primitives

/// A file that a member sends to the room. It exists only in memory.
package struct SharedFile {
    package static let sizeLimit: Int = Padding.largest
    /// With its headers and signatures, a piece of this size fits the bucket of 64 KiB.
    static let pieceSize: Int = 65_000

    /// The name is one path component, whatever the sender gave. It cannot be taken for a hidden file or an option, and
    /// holds nothing invisible.
    package let name: String
    package let contents: Block

    package init(name: String, contents: Block) throws(MessagingError) {
        guard contents.count <= Self.sizeLimit else { throw .fileTooLarge }
        var safe = ""
        for scalar in name.unicodeScalars.split(separator: "/").last ?? name.unicodeScalars[...]
        where safe.utf8.count < 100 {
            let isPlain: Bool = Name(String(scalar)) != nil || " +,=@()".unicodeScalars.contains(scalar)
            let isMisplaced: Bool = safe.isEmpty && ".- ".unicodeScalars.contains(scalar)
            safe.unicodeScalars.append(isPlain && !isMisplaced ? scalar : "_")
        }
        self.name = safe.isEmpty ? "file" : safe
        self.contents = contents
    }

    /// The file is padded as a whole before it is cut, so the number of pieces shows only its bucket.
    var posts: [Post.Content] {
        let size: Int = Padding.length(for: contents.count)
        let padded = Block(joining: [contents, Random.bytes(size - contents.count)])
        return [.file(name: name, size: contents.count, paddedSize: size)]
            + stride(from: 0, to: size, by: Self.pieceSize).map { .piece(padded.dropFirst($0).prefix(Self.pieceSize)) }
    }
}

/// A file whose pieces are still coming.
struct IncomingFile {
    private let name: String
    private let size: Int
    private var missing: Int
    private var pieces: [Block] = []

    init(name: String, size: Int, paddedSize: Int) {
        self.name = name
        self.size = size
        missing = paddedSize
    }

    /// Returns the file once it is complete. Every piece but the last must be full, which bounds their number.
    mutating func add(_ piece: Block) throws -> SharedFile? {
        guard piece.count == min(missing, SharedFile.pieceSize) else { throw FrameError.malformed }
        pieces.append(piece)
        missing -= piece.count
        return missing > 0 ? nil : try SharedFile(name: name, contents: pieces.joinedBlock.prefix(size))
    }
}
