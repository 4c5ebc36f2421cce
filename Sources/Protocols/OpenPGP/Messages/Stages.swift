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

extension Sink {
    /// Returns a stage before this one that gives text the CRLF line ends of a Literal Data packet.
    func withCanonicalLineEnds() -> any Sink {
        var lineEnds = CanonicalLineEnds()
        return ClosureSink(write: { try self.write(lineEnds.convert($0)) }, finish: finish)
    }

    /// Returns a stage before this one that turns each CRLF back into LF, as a reader of text should (RFC 9580, 5.9).
    func withNativeLineEnds() -> any Sink {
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
