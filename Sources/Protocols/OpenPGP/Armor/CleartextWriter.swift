import Primitives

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
        if let heading { try next.write(text: heading) }
        heading = nil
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
