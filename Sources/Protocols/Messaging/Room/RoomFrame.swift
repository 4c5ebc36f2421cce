import Primitives

/// The only kind of frame that a room sends through the relay. It has a header of 41 bytes, then padded content under
/// ChaCha20-Poly1305.
package struct RoomFrame {
    /// The header without its nonce, which is also the associated data.
    package struct Header {
        fileprivate static let version: UInt8 = 1

        /// The epoch's number, which is 0 in the frames by which someone joins.
        package let epoch: UInt32
        package let sequence: UInt64
        package let sender: MemberID

        var encoded: [UInt8] { [Self.version] + epoch.bigEndianBytes(4) + sequence.bigEndianBytes(8) + sender.bytes }

    }

    /// The size of the 64 KiB bucket with its largest random addition and the tag. Files go in pieces, so no frame
    /// needs more.
    private static let sealedLimit: Int = (64 << 10) * 11 / 10 + ChaCha20Poly1305.tagSize

    package let header: Header
    private let nonce: [UInt8]
    private let sealed: Block

    init(sealing content: Block, _ header: Header, key: SecretBytes) throws {
        self.header = header
        nonce = Random.bytes(ChaCha20Poly1305.nonceSize)
        sealed = Block(
            try ChaCha20Poly1305(key: key).seal(Padding.pad(content), nonce: nonce, associatedData: header.encoded))
    }

    package init(_ bytes: [UInt8]) throws(FrameError) {
        do {
            var cursor = Cursor(bytes)
            guard try cursor.byte() == Header.version else { throw FrameError.malformed }
            header = Header(epoch: try cursor.integer(), sequence: try cursor.integer(), sender: try MemberID(&cursor))
            nonce = try cursor.bytes(ChaCha20Poly1305.nonceSize)
            sealed = cursor.rest()
        } catch {
            throw .malformed
        }
        guard (ChaCha20Poly1305.tagSize...Self.sealedLimit).contains(sealed.count) else { throw .malformed }
    }

    package var encoded: [UInt8] { header.encoded + nonce + [UInt8](revealing: sealed) }

    func open(with key: SecretBytes) throws -> Block {
        try Padding.unpad(ChaCha20Poly1305(key: key).open(sealed, nonce: nonce, associatedData: header.encoded))
    }
}

/// Holds each frame back for 0 to 300 ms, but lets none pass the one before it.
struct JitterQueue {
    var jitter: Jitter
    private var waiting: [(due: Duration, request: RelayRequest)] = []

    init(_ jitter: Jitter) { self.jitter = jitter }

    var count: Int { waiting.count }
    var deadline: Duration? { waiting.first?.due }

    /// Queues a frame for `peer`, or for everyone if that is nil.
    mutating func send(_ frame: [UInt8], to peer: PeerID?, at now: Duration) {
        waiting.append((now + jitter.frameDelay(), peer.map { .send(to: $0, frame) } ?? .broadcast(frame)))
    }

    mutating func due(at now: Duration) -> [RelayRequest] {
        let due: [RelayRequest] = waiting.prefix { $0.due <= now }.map(\.request)
        waiting.removeFirst(due.count)
        return due
    }

    mutating func clear() { waiting = [] }
}

/// Hides a length: it is rounded up to one of seven buckets, and then by a random 0 to 10% of the bucket.
enum Padding {
    static let largest: Int = 5 << 20
    static let buckets: [Int] = [256, 1 << 10, 8 << 10, 64 << 10, 256 << 10, 1 << 20, largest]

    /// Returns the padded size for `count` bytes, which must be at most `largest`.
    static func length(for count: Int) -> Int {
        let bucket: Int = buckets.first { $0 >= count } ?? count
        return bucket + Int.random(in: 0...bucket / 10)
    }

    /// Returns the content's size in four bytes, then the content, then random bytes.
    static func pad(_ content: Block) -> Block {
        let count: Int = 4 + content.count
        return Block(joining: [content.count.bigEndianBytes(4), content, Random.bytes(length(for: count) - count)])
    }

    static func unpad(_ padded: Block) throws -> Block {
        var cursor = Cursor(padded)
        return try cursor.field(lengthWidth: 4)
    }
}
