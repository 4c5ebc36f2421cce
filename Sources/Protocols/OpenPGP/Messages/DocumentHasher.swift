import Primitives

/// Hashes a document for all its signatures at once, and passes it on. Signatures that hash alike share the work.
final class DocumentHasher: Sink {
    /// How one signature hashes.
    struct Method: Hashable {
        let algorithm: HashAlgorithm
        let isText: Bool
        let salt: [UInt8]
    }

    private let next: any Sink
    private var hashes: [Method: Hash] = [:]
    private let hasText: Bool
    private var lineEnds: CanonicalLineEnds = CanonicalLineEnds()
    private let alsoAsGnuPG: Bool
    /// The text hashes as GnuPG has them. They branch off at the first CR that could make a difference.
    private var trimmedHashes: [Method: Hash]?
    private var trimmer: CarriageReturnTrimmer = CarriageReturnTrimmer()

    /// Methods with an unknown algorithm are left out. `alsoAsGnuPG` adds its reading of a detached text signature.
    init(_ methods: [Method], alsoAsGnuPG: Bool = false, to next: any Sink) throws {
        self.next = next
        self.alsoAsGnuPG = alsoAsGnuPG
        hasText = methods.contains(where: \.isText)
        for method in methods where method.algorithm.isSupported {
            hashes[method] = try method.algorithm.start().update(method.salt)
        }
    }

    /// The state of a hash, once the stream is finished.
    subscript(method: Method) -> Hash? { hashes[method] }

    /// Returns every hash that a signature of this method may be over.
    func readings(for method: Method) -> [Hash] { [hashes[method], trimmedHashes?[method]].compactMap { $0 } }

    func write(_ block: Block) throws {
        let text: Block = hasText ? lineEnds.convert(block) : block
        if hasText, alsoAsGnuPG { try hashTrimmed(text) }
        for (method, hash) in hashes { hash.update(method.isText ? text : block) }
        try next.write(block)
    }

    func finish() throws { try next.finish() }

    private func hashTrimmed(_ text: Block) throws {
        if trimmedHashes == nil, CarriageReturnTrimmer.mayChange(text) {
            trimmedHashes = try hashes.filter { $0.key.isText && $0.key.salt.isEmpty }.mapValues(Hash.init(continuing:))
        }
        guard let trimmedHashes else { return }
        trimmer.convert(text) { piece in
            for hash in trimmedHashes.values { hash.update(piece) }
        }
    }
}

/// Turns each bare LF of a stream into CRLF, the form in which text is signed (RFC 9580, 5.2.4). A bare CR stays.
struct CanonicalLineEnds {
    private var previous: UInt8?

    mutating func convert(_ block: Block) -> Block {
        defer { previous = block.last ?? previous }
        return Block(capacity: 2 * block.count) { output in
            var (read, written): (Int, Int) = (0, 0)
            while let end = block.position(of: .lineFeed, from: read) {
                output.dropFirst(written).copy(block.prefix(end).dropFirst(read))
                written += end - read
                if (end > 0 ? block[end - 1] : previous) != .carriageReturn {
                    output[written] = .carriageReturn
                    written += 1
                }
                output[written] = .lineFeed
                (read, written) = (end + 1, written + 1)
            }
            output.dropFirst(written).copy(block.dropFirst(read))
            return written + block.count - read
        }
    }
}

/// Drops the surplus CRs at the end of each line of CRLF text, and at its very end, as GnuPG does when it signs.
struct CarriageReturnTrimmer {
    private static let run: Block = Block([UInt8](repeating: .carriageReturn, count: 4096))

    /// How many CRs wait for the byte after them.
    private var held: Int = 0

    /// Returns whether `text` has a CR that no LF follows.
    static func mayChange(_ text: Block) -> Bool {
        var start = 0
        while let position = text.position(of: .carriageReturn, from: start) {
            start = position + 1
            guard text.dropFirst(start).first == .lineFeed else { return true }
        }
        return false
    }

    mutating func convert(_ text: Block, emit: (Block) -> Void) {
        var rest: Block = text
        while let start = rest.firstIndex(where: { $0 != .carriageReturn }) {
            let kept: Int = rest[start] == .lineFeed ? 1 : held + start
            for missing in stride(from: kept, to: 0, by: -Self.run.count) { emit(Self.run.prefix(missing)) }
            let end: Int = rest.position(of: .carriageReturn, from: start) ?? rest.count
            emit(rest.prefix(end).dropFirst(start))
            (rest, held) = (rest.dropFirst(end), 0)
        }
        held += rest.count
    }
}
