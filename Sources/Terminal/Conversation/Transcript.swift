import Primitives

/// What has been said and may still be shown, already escaped.
struct Transcript {
    struct Entry {
        /// Nil for a note from cypher itself.
        let speaker: Block?
        let text: Block
        let expiry: Duration?
    }

    /// One row of the screen. A message's first row starts with its speaker and the others are indented, and only
    /// notes start with a mark, so that no text can pose as a note or as someone else's.
    struct Row {
        enum Kind { case message, indented, note, restOfNote }

        let kind: Kind
        var speaker: Block = []
        let text: Block
    }

    static let indent: Int = 2
    private static let mostEntries: Int = 2000
    private static let mostBytes: Int = 4 << 20

    private var entries: [Entry] = []
    private var byteCount: Int = 0

    var nextExpiry: Duration? { entries.lazy.compactMap(\.expiry).min() }

    mutating func append(_ entry: Entry) {
        entries.append(entry)
        byteCount += entry.text.count
        while entries.count > Self.mostEntries || byteCount > Self.mostBytes && entries.count > 1 {
            byteCount -= entries.removeFirst().text.count
        }
    }

    /// Returns whether anything has left.
    mutating func expire(at now: Duration) -> Bool {
        guard let nextExpiry, nextExpiry <= now else { return false }
        entries.removeAll { $0.expiry.map { $0 <= now } ?? false }
        byteCount = entries.reduce(0) { $0 + $1.text.count }
        return true
    }

    /// At most `count` rows from the end.
    func lastRows(_ count: Int, columns: Int) -> [Row] {
        var rows: [Row] = []
        for entry in entries.reversed() {
            if rows.count >= count { break }
            rows += entry.rows(columns: columns).reversed()
        }
        return rows.prefix(count).reversed()
    }
}

extension Transcript.Entry {
    /// A message is broken between words. A note fills its rows, so that the terminal wraps it and an invite can be
    /// copied in one piece.
    func rows(columns: Int) -> [Transcript.Row] {
        let name: Block? = speaker?.prefix(columns: columns / 2)
        var rows: [Transcript.Row] = []
        var rest: ArraySlice<Glyph> = text.glyphs[...]
        repeat {
            let isFirst: Bool = rows.isEmpty
            let margin: Int = isFirst ? (name?.displayWidth ?? 0) + 2 : name == nil ? 0 : Transcript.indent
            let taken: ArraySlice<Glyph> = row(from: rest, room: columns - margin)
            let shown: Block = text.slice((taken.first?.range.lowerBound ?? 0)..<(taken.last?.range.upperBound ?? 0))
            let kind: Transcript.Row.Kind =
                name == nil ? (isFirst ? .note : .restOfNote) : isFirst ? .message : .indented
            rows.append(Transcript.Row(kind: kind, speaker: isFirst ? name ?? [] : [], text: shown))
            rest = rest.dropFirst(taken.count)
        } while !rest.isEmpty
        return rows
    }

    /// At least one glyph, if there is any.
    private func row(from glyphs: ArraySlice<Glyph>, room: Int) -> ArraySlice<Glyph> {
        var used: Int = 0
        let fitting: ArraySlice<Glyph> = glyphs.prefix { glyph in
            used += glyph.width
            return used <= room
        }
        guard fitting.count < glyphs.count, speaker != nil,
            let space = fitting.lastIndex(where: { text[$0.range.lowerBound] == 0x20 })
        else { return glyphs.prefix(max(1, fitting.count)) }
        return fitting[...space]
    }
}
