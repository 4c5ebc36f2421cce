import Primitives

/// Reads a cleartext signed message (RFC 9580, 7). Unlike armor, it is never repaired: up to the signature block,
/// anything irregular is refused or stays in the text.
package final class CleartextReader {
    private static let knownHashes: Set<String> = [
        "MD5", "SHA1", "RIPEMD160", "SHA224", "SHA256", "SHA384", "SHA512", "SHA3-256", "SHA3-512",
    ]

    /// The names in the Hash headers. They are a hint that nothing has signed (RFC 9580, 6.2.2.3).
    package let hashNames: [String]
    /// The text exactly as it was signed, with line ends as they came.
    package let text: any Source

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

    /// Returns the signature packets. Any of `text` that is still unread is dropped.
    package func signatures() throws -> any Source {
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
            var endSize: Int = 0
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
        var searched: Int = 0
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
        var blanks: Int = 0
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
