import Primitives

/// Hides a length: it is rounded up to one of seven buckets, and then by a random 0 to 10% of the bucket.
enum Padding {
    static let largest: Int = 5 << 20
    static let buckets: [Int] = [256, 1 << 10, 8 << 10, 64 << 10, 256 << 10, 1 << 20, largest]

    /// `count` is at most `largest`.
    static func length(for count: Int) -> Int {
        let bucket: Int = buckets.first { $0 >= count } ?? count
        return bucket + Int.random(in: 0...bucket / 10)
    }

    /// The length in four bytes, the content, and random bytes.
    static func pad(_ content: Block) -> Block {
        let count: Int = 4 + content.count
        return Block(joining: [content.count.bigEndianBytes(4), content, Random.bytes(length(for: count) - count)])
    }

    static func unpad(_ padded: Block) throws -> Block {
        var cursor = Cursor(padded)
        return try cursor.field(lengthWidth: 4)
    }
}
