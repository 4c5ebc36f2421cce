import Primitives

/// Reads a cleartext signed message (RFC 9580, 7). Unlike armor, it is never repaired: up to the signature block,
/// anything irregular is refused or stays in the text.
final class CleartextReader: ReadableMessage {
    private static let knownHashes: Set<String> = [
        "MD5", "SHA1", "RIPEMD160", "SHA224", "SHA256", "SHA384", "SHA512", "SHA3-256", "SHA3-512",
    ]

    /// The names in the Hash headers. They are a hint that nothing has signed (RFC 9580, 6.2.2.3).
    let hashNames: [String]
    /// The text exactly as it was signed, with line ends as they came.
    let text: any Source
    let metadata: LiteralMetadata = .cleartext

    private let input: Lookahead
    private let log: RepairLog
    private var signatureBlock: (any Source)?

    /// `input` stands after the dashes of the BEGIN line.
    init(_ input: Lookahead, log: RepairLog) throws {
        self.input = input
        self.log = log
        guard try input.skipBlankRestOfLine() else { throw InputError.alteredCleartext }
        var names: [String] = []
        while try !input.skipBlankRestOfLine() {
            names += try Self.readHashHeader(input)
            guard names.count <= 64 else { throw InputError.badCleartextHeader }
        }
        hashNames = names
        text = SectionSource(SignedText(input, log: log))
    }

    func signatures() throws -> any Source {
        if let signatureBlock { return signatureBlock }
        try text.drain()
        let hasTextOnBeginLine: Bool = try input.blankRestOfLine() == nil
        guard try ArmorHeaders.skip(in: input, log: log) else { throw InputError.damagedArmor }
        if hasTextOnBeginLine, !log.has(.joinedLines) { log.report(.unsignedText) }
        let block: any Source = SectionSource(try ArmorReader(input, label: .signature, log: log))
        signatureBlock = block
        return block
    }

    private static func readHashHeader(_ input: Lookahead) throws -> [String] {
        let start: Block = try input.peek(256)
        guard let end = start.position(of: .lineFeed) else {
            throw start.count < 256 ? InputError.cutOffArmor : InputError.badCleartextHeader
        }
        guard try input.matches("Hash: ") else { throw InputError.badCleartextHeader }
        let list: Block = start.prefix(end).dropFirst("Hash: ".utf8.count)
        input.advance(end + 1)
        return try Array(list).split(separator: UInt8(ascii: ","), omittingEmptySubsequences: false).map { item in
            let words: [ArraySlice<UInt8>] = item.split { $0.isBlank || $0 == .carriageReturn }
            guard words.count == 1, words[0].allSatisfy({ $0 < 0x80 }) else { throw InputError.badCleartextHeader }
            let name = String(decoding: words[0], as: UTF8.self).uppercased()
            guard knownHashes.contains(name) else { throw InputError.badCleartextHeader }
            return name
        }
    }
}

private final class SignedText: Source {
    private let input: Lookahead
    private let log: RepairLog
    private var trimmer: LineTrimmer = LineTrimmer()
    private var isAtLineStart: Bool = true
    private var hasEnded: Bool = false
    /// The latest line end, which is not signed if the signature block comes next.
    private var lineEnd: Block = []

    init(_ input: Lookahead, log: RepairLog) {
        self.input = input
        self.log = log
    }

    func next() throws -> Block? {
        while let block = try nextTrimmed() {
            var endSize = 0
            if block.last == .lineFeed { endSize = block.dropLast().last == .carriageReturn ? 2 : 1 }
            let text = Block(joining: [lineEnd, block.dropLast(endSize)])
            lineEnd = block.suffix(endSize)
            if !text.isEmpty { return text }
        }
        return nil
    }

    private func nextTrimmed() throws -> Block? {
        while !hasEnded {
            if let block = trimmer.next() { return block }
            if isAtLineStart, try input.byte(at: 0) == .dash { try readDash() }
            if !hasEnded { try trimmer.feed(linesUpToDash()) }
        }
        return nil
    }

    /// Reads the dash at the start of a line, which is an escape (RFC 9580, 7.2) or begins the signature block.
    private func readDash() throws {
        if try input.matches("- ") {
            input.advance(2)
        } else if try input.matches(ArmorLabel.signature.headerLine) {
            input.advance(ArmorLabel.signature.headerLine.utf8.count)
            hasEnded = true
        } else {
            log.report(.unescapedDash)
        }
    }

    /// Takes the buffered text up to the next line that starts with a dash which is not plainly an escape.
    private func linesUpToDash() throws -> Block {
        let text: Block = try input.available()
        guard !text.isEmpty else { throw InputError.cutOffArmor }
        var escapes: [Int] = []
        var end: Int = text.count
        var searched = 0
        while let lineFeed = text.position(of: .lineFeed, from: searched), lineFeed + 1 < text.count {
            searched = lineFeed + 1
            guard text[searched] == .dash else { continue }
            guard searched + 2 < text.count, text[searched + 1] == 0x20 else {
                end = searched
                break
            }
            escapes.append(searched)
        }
        let lines: Block = input.take(end)
        isAtLineStart = lines.last == .lineFeed
        return lines.removing(2, at: escapes)
    }
}

extension Block {
    /// Returns the bytes without `length` of them at each of the ascending `positions`.
    fileprivate func removing(_ length: Int, at positions: [Int]) -> Block {
        guard !positions.isEmpty else { return self }
        return Block(capacity: count) { output in
            var (read, written): (Int, Int) = (0, 0)
            for position in positions + [count] {
                output.dropFirst(written).copy(prefix(position).dropFirst(read))
                written += position - read
                read = position + length
            }
            return written
        }
    }
}

extension Lookahead {
    /// Returns the length of the rest of the line with its end, if that holds nothing but a few blanks.
    fileprivate func blankRestOfLine() throws -> Int? {
        var blanks = 0
        while blanks < 256, try byte(at: blanks)?.isBlank == true { blanks += 1 }
        return try lineEndLength(at: blanks).map { blanks + $0 }
    }

    /// Moves to the next line if nothing but a few blanks is left of this one.
    fileprivate func skipBlankRestOfLine() throws -> Bool {
        guard let length = try blankRestOfLine() else { return false }
        advance(length)
        return true
    }
}

/// Writes a cleartext signed message (RFC 9580, 7) up to its signature block, which the caller adds.
package final class CleartextWriter: Sink {
    private static let escape: Block = Block(Array("- ".utf8))
    private static let from: [UInt8] = Array("From ".utf8)

    private let next: any Sink
    private let signedText: any Sink
    private var heading: String?
    private var trimmer: LineTrimmer = LineTrimmer()
    private var isAtLineStart: Bool = true
    /// The start of a line that may yet turn out to be "From ".
    private var held: Block = []

    /// `signedText` gets the text as `CleartextReader` will give it.
    package init(hashNames: [String], to next: any Sink, signedText: any Sink) {
        self.next = next
        self.signedText = signedText
        let header: String = hashNames.isEmpty ? "" : "Hash: \(hashNames.joined(separator: ","))\n"
        heading = "\(ArmorLabel.cleartextLine)\n\(header)\n"
    }

    package func write(_ block: Block) throws {
        try writeHeading()
        try trimmer.feed(block)
        while let text = trimmer.next() {
            try signedText.write(text)
            let escaped: Block = dashEscape(held.isEmpty ? text : Block(joining: [held, text]))
            if !escaped.isEmpty { try next.write(escaped) }
        }
    }

    /// Adds the line end that belongs to the signature block, and finishes neither sink.
    package func finish() throws {
        try writeHeading()
        try next.write(Block(joining: [held, [UInt8.lineFeed]]))
    }

    private func writeHeading() throws {
        if let heading = heading.take() { try next.write(text: heading) }
    }

    private func dashEscape(_ text: Block) -> Block {
        let tail: Block = text.suffix(Self.from.count)
        let lastLine: Int? = tail.lastIndex(of: .lineFeed).map { tail.count - $0 - 1 }
        let undecided: Block = text.suffix(lastLine ?? (isAtLineStart ? text.count : 0))
        held = undecided.count < Self.from.count && Self.from.starts(with: undecided) ? undecided : []
        let lines: Block = text.dropLast(held.count)
        let starts: [Int] = startsToEscape(in: lines)
        isAtLineStart = lines.last.map { $0 == .lineFeed } ?? isAtLineStart
        guard !starts.isEmpty else { return lines }
        return Block(capacity: lines.count + 2 * starts.count) { output in
            output.copy(lines.prefix(starts[0]))
            for (index, (start, end)) in zip(starts, starts.dropFirst() + [lines.count]).enumerated() {
                output.dropFirst(start + 2 * index).copy(Self.escape)
                output.dropFirst(start + 2 * index + 2).copy(lines.prefix(end).dropFirst(start))
            }
            return output.count
        }
    }

    private func startsToEscape(in text: Block) -> [Int] {
        var starts: [Int] = []
        var line: Int? = isAtLineStart ? 0 : text.position(of: .lineFeed).map { $0 + 1 }
        while let start = line, start < text.count {
            if text[start] == .dash || text.dropFirst(start).starts(with: Self.from) { starts.append(start) }
            line = text.position(of: .lineFeed, from: start).map { $0 + 1 }
        }
        return starts
    }
}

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
        var text = block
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
            var written = 0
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
