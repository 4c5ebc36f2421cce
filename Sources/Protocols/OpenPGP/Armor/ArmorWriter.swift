import Primitives

/// Writes ASCII armor (RFC 9580, 6.2) in lines of 64 digits.
package final class ArmorWriter: Sink {
    /// The size of the data whose lines fill one block of text.
    private static let batchSize: Int = Block.preferredSize / 65 * Base64.bytesPerLine

    private let label: ArmorLabel
    private let wantsChecksum: Bool
    private let comments: [String]
    private let next: any Sink
    private var hasBegun: Bool = false
    private var checksum: Hash?
    /// The data that does not fill a line yet.
    private var held: Block = []

    package init(_ label: ArmorLabel, checksum: Bool, comments: [String] = [], to next: any Sink) {
        self.label = label
        self.wantsChecksum = checksum
        self.comments = comments
        self.next = next
    }

    package func write(_ block: Block) throws {
        try begin()
        checksum?.update(block)
        var rest: Block = block
        if !held.isEmpty {
            rest = block.dropFirst(Base64.bytesPerLine - held.count)
            held = Block(joining: [held, block.dropLast(rest.count)])
            guard held.count == Base64.bytesPerLine else { return }
            try next.write(Base64.lines(held))
        }
        held = Block(rest.suffix(rest.count % Base64.bytesPerLine))
        rest = rest.dropLast(held.count)
        while !rest.isEmpty {
            try next.write(Base64.lines(rest.prefix(Self.batchSize)))
            rest = rest.dropFirst(Self.batchSize)
        }
    }

    package func finish() throws {
        try begin()
        let checksumLine: String = checksum.map { "=\(Base64.standard.encode($0.digest()))\n" } ?? ""
        try next.write(Block(joining: [Base64.lines(held), Array("\(checksumLine)\(label.tailLine)\n".utf8)]))
        try next.finish()
    }

    private func begin() throws {
        guard !hasBegun else { return }
        hasBegun = true
        checksum = wantsChecksum ? try Hash(.crc24) : nil
        // A comment may come from a user ID, and must not be able to start a line of its own.
        let headers: [String] = comments.flatMap { $0.split(whereSeparator: \.isNewline) }.map { "Comment: \($0)\n" }
        try next.write(text: "\(label.headerLine)\n\(headers.joined())\n")
    }
}
