import Primitives

/// A sink made of two closures, for a stage whose state is a few local variables.
final class ClosureSink: Sink {
    private let onWrite: (Block) throws -> Void
    private let onFinish: () throws -> Void

    init(write: @escaping (Block) throws -> Void, finish: @escaping () throws -> Void) {
        onWrite = write
        onFinish = finish
    }

    func write(_ block: Block) throws { try onWrite(block) }
    func finish() throws { try onFinish() }
}

/// A source that hands out what `transform` makes of each block of another.
final class MappedSource: Source {
    private let upstream: any Source
    private let transform: (Block) throws -> Block

    init(_ upstream: any Source, transform: @escaping (Block) throws -> Block) {
        self.upstream = upstream
        self.transform = transform
    }

    func next() throws -> Block? { try upstream.next().map(transform) }
}

/// Gives data that is marked as text LF line ends, unless its start shows that it is binary and was sent as it is.
final class LiteralText: Sink {
    /// How much of the data decides.
    static let sampleSize: Int = 1 << 20

    private let declaresUTF8: Bool
    private let next: any Sink
    private var sample: [Block] = []
    private var sampled: Int = 0
    /// Where the data goes, once that is decided.
    private var output: (any Sink)?
    private var isBinary: Bool = false
    private var hasZero: Bool = false
    private var hasReturn: Bool = false

    init(_ metadata: LiteralMetadata, to next: any Sink) {
        declaresUTF8 = metadata.format == LiteralMetadata.text.format
        self.next = next
    }

    /// What the user should hear once the data has ended. Without a CR, the decision has made no difference.
    var remark: Repair? {
        if !hasReturn { nil } else if isBinary { .keptBinary } else if hasZero { .changedBinary } else { nil }
    }

    func write(_ block: Block) throws {
        hasZero = hasZero || block.position(of: 0) != nil
        hasReturn = hasReturn || block.position(of: .carriageReturn) != nil
        if let output { return try output.write(block) }
        sample.append(block)
        sampled += block.count
        if sampled >= Self.sampleSize { _ = try decide() }
    }

    func finish() throws { try (output ?? decide()).finish() }

    /// A sender that has treated the data as text has left no bare LF, and then only undoing that gives the file back.
    private func decide() throws -> any Sink {
        let data: Block = sample.joinedBlock
        let start: Block = data.prefix(Self.sampleSize)
        var text = UTF8Stream()
        var lineEnds = CanonicalLineEnds()
        let isUTF8: Bool = text.characters(adding: start) != nil
        let looksBinary: Bool = !isUTF8 || start.position(of: 0) != nil
        isBinary = (declaresUTF8 && !isUTF8) || (looksBinary && lineEnds.convert(start).count > start.count)
        let chosen: any Sink = isBinary ? next : next.withNativeLineEnds()
        (output, sample) = (chosen, [])
        if !data.isEmpty { try chosen.write(data) }
        return chosen
    }
}

extension Sink {
    /// Returns a stage before this one that gives text the CRLF line ends of a Literal Data packet.
    func withCanonicalLineEnds() -> any Sink {
        var lineEnds = CanonicalLineEnds()
        return ClosureSink(write: { try self.write(lineEnds.convert($0)) }, finish: finish)
    }

    /// Returns a stage before this one that turns each CRLF back into LF, as a reader of text should (RFC 9580, 5.9).
    fileprivate func withNativeLineEnds() -> any Sink {
        // A CR at the end of a block waits here, since the next block decides its fate.
        var held: Block = []
        return ClosureSink { incoming in
            let joined: Block = held.isEmpty ? incoming : [held, incoming].joinedBlock
            held = joined.suffix(joined.last == .carriageReturn ? 1 : 0)
            let block: Block = joined.dropLast(held.count)
            let converted = Block(capacity: block.count) { output in
                var (read, written): (Int, Int) = (0, 0)
                while read < block.count {
                    let end: Int = block.position(of: .carriageReturn, from: read) ?? block.count
                    let endsLine: Bool = block.dropFirst(end + 1).first == .lineFeed
                    let kept: Block = block.prefix(endsLine ? end : end + 1).dropFirst(read)
                    output.dropFirst(written).copy(kept)
                    (read, written) = (end + 1, written + kept.count)
                }
                return written
            }
            try self.write(converted)
        } finish: {
            try self.write(held)
            try self.finish()
        }
    }

    /// Returns a stage before this one that throws `notText` where the stream is not UTF-8 (RFC 3629), as signed text
    /// must be (RFC 9580, 5.2.4).
    func requiringUTF8() -> any Sink {
        var text = UTF8Stream()
        return ClosureSink { block in
            guard text.characters(adding: block) != nil else { throw OpenPGPError.notText }
            try self.write(block)
        } finish: {
            guard text.isBetweenCharacters else { throw OpenPGPError.notText }
            try self.finish()
        }
    }
}
