import Primitives

/// A stream that can be looked into at any offset from the current position. Callers bound how far they look.
final class Lookahead: Source {
    private let upstream: any Source
    private var buffer: Block = []
    private var position: Int = 0
    private var hasEnded: Bool = false

    init(_ upstream: any Source) { self.upstream = upstream }

    /// Whether looking at the next byte would mean reading.
    var isDrained: Bool { position == buffer.count }

    func byte(at offset: Int) throws -> UInt8? {
        if position + offset >= buffer.count { try fill(toward: offset) }
        return position + offset < buffer.count ? buffer[position + offset] : nil
    }

    /// Returns the next `count` bytes, or fewer at the end.
    func peek(_ count: Int) throws -> Block {
        _ = try byte(at: count - 1)
        return buffer.dropFirst(position).prefix(count)
    }

    /// Returns the buffered bytes, and reads first if there are none. The result is empty only at the end.
    func available() throws -> Block {
        _ = try byte(at: 0)
        return buffer.dropFirst(position)
    }

    func matches(_ text: String, at offset: Int = 0) throws -> Bool {
        try text.utf8.enumerated().allSatisfy { try byte(at: offset + $0.offset) == $0.element }
    }

    /// Moves past bytes that have been looked at.
    func advance(_ count: Int) {
        position += min(count, buffer.count - position)
    }

    /// Removes and returns up to `limit` of the buffered bytes.
    func take(_ limit: Int) -> Block {
        defer { advance(limit) }
        return buffer.dropFirst(position).prefix(limit)
    }

    func next() throws -> Block? {
        let block: Block = take(try available().count)
        return block.isEmpty ? nil : block
    }

    /// Reads twice as far as asked, so that joining the pieces stays linear however small they are.
    private func fill(toward offset: Int) throws {
        guard !hasEnded else { return }
        var parts: [Block] = isDrained ? [] : [buffer.dropFirst(position)]
        var count: Int = parts.totalSize
        while count <= 2 * offset, !hasEnded {
            let block: Block? = try upstream.next()
            hasEnded = block == nil
            parts += block.map { [$0] } ?? []
            count += block?.count ?? 0
        }
        (buffer, position) = (parts.joinedBlock, 0)
    }
}

extension UInt8 {
    static let lineFeed: UInt8 = 0x0A
    static let carriageReturn: UInt8 = 0x0D
    static let dash: UInt8 = UInt8(ascii: "-")
    static let equals: UInt8 = UInt8(ascii: "=")
    static let backslash: UInt8 = UInt8(ascii: "\\")

    var isBlank: Bool { self == 0x20 || self == 0x09 }
    var isTrailingBlank: Bool { isBlank || self == .carriageReturn }
    var isBlankOrLineEnd: Bool { isTrailingBlank || self == .lineFeed }
}

extension Block {
    /// Counts the bytes at the start that pass `test`. This is much faster than going through the collection.
    func leadingCount(while test: (UInt8) -> Bool) -> Int {
        withPointer { bytes in (0..<bytes.count).first { !test(bytes.start[$0]) } ?? bytes.count }
    }

    /// Returns the position at which `text` first occurs.
    func position(ofText text: String) -> Int? {
        guard let first = text.utf8.first else { return 0 }
        var searched = 0
        while let start = position(of: first, from: searched) {
            if dropFirst(start).starts(with: text.utf8) { return start }
            searched = start + 1
        }
        return nil
    }
}
