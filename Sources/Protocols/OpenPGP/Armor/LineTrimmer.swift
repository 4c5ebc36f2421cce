import Primitives

/// Removes the spaces and tabs at the end of each line of a stream (RFC 9580, 7.1).
///
/// Line ends stay LF or CRLF as they came. Any other CR among the final blanks goes with them, as in GnuPG, so
/// that trimming twice is the same as trimming once. Blanks at the end of the stream are never given out.
struct LineTrimmer {
    /// How often a row of blanks inside a line may change between space, tab and CR. Its length is free.
    static let runLimit: Int = 64 << 10

    /// The blanks that the input so far ends in.
    private var runs: [(byte: UInt8, count: Int)] = []
    private var lastBlank: UInt8?
    /// Blanks that turned out to lie inside a line, the next run last.
    private var released: [(byte: UInt8, count: Int)] = []
    private var ready: Block = []

    /// Takes more text. Call it only when `next` has returned nil.
    mutating func feed(_ block: Block) throws {
        var text: Block = block
        if lastBlank != nil {
            let blanks: Int = block.leadingCount { $0.isTrailingBlank }
            hold(block.prefix(blanks))
            text = block.dropFirst(blanks)
            guard let first = text.first else { return }
            try settleBlanks(endLine: first == .lineFeed)
        }
        let blanks: Int = Self.trailingBlankCount(text)
        hold(text.suffix(blanks))
        ready = Self.trimLines(text.dropLast(blanks), after: ready)
    }

    /// Returns trimmed text, or nil if more must be fed. A CRLF is never split between two blocks.
    mutating func next() -> Block? {
        if let run = released.popLast() {
            let count: Int = min(run.count, Block.preferredSize)
            if count < run.count { released.append((run.byte, run.count - count)) }
            return Block([UInt8](repeating: run.byte, count: count))
        }
        defer { ready = [] }
        return ready.isEmpty ? nil : ready
    }

    private mutating func hold(_ blanks: Block) {
        var rest: Block = blanks
        while let byte = rest.first, runs.count <= Self.runLimit {
            let count: Int = rest.leadingCount { $0 == byte }
            if runs.last?.byte == byte { runs[runs.count - 1].count += count } else { runs.append((byte, count)) }
            rest = rest.dropFirst(count)
        }
        lastBlank = blanks.last ?? lastBlank
    }

    private mutating func settleBlanks(endLine: Bool) throws {
        guard endLine || runs.count <= Self.runLimit else { throw InputError.overLimit(.mixedBlanks) }
        if !endLine { released = runs.reversed() }
        if endLine, lastBlank == .carriageReturn { ready = [.carriageReturn] }
        runs = []
        lastBlank = nil
    }

    private static func trimLines(_ text: Block, after start: Block) -> Block {
        Block(capacity: start.count + text.count) { output in
            var written: Int = 0
            func append(_ part: Block) {
                output.dropFirst(written).copy(part)
                written += part.count
            }
            append(start)
            var (copied, searched): (Int, Int) = (0, 0)
            while let lineFeed = text.position(of: .lineFeed, from: searched) {
                searched = lineFeed + 1
                let end: Int = lineFeed > 0 && text[lineFeed - 1] == .carriageReturn ? lineFeed - 1 : lineFeed
                guard end > 0, text[end - 1].isTrailingBlank else { continue }
                let part: Block = text.prefix(end).dropFirst(copied)
                append(part.dropLast(trailingBlankCount(part)))
                copied = end
            }
            append(text.dropFirst(copied))
            return written
        }
    }

    private static func trailingBlankCount(_ text: Block) -> Int {
        text.count - 1 - (text.lastIndex { !$0.isTrailingBlank } ?? -1)
    }
}

extension UInt8 {
    fileprivate var isTrailingBlank: Bool { isBlank || self == .carriageReturn }
}
