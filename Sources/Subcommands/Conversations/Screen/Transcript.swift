import Primitives
import Terminal

/// The messages and notes that may still be shown, already escaped.
struct Transcript {
    struct Entry {
        /// The speaker's name, or nil for a note from cypher itself.
        let speaker: Block?
        let text: Block
        let expiry: Duration?
        /// Whether this is a line of a QR code, which is cut off where it does not fit.
        var isCode: Bool = false
    }

    /// One row of the screen. A message's first row starts with its speaker and the others are indented, and only
    /// notes start with a mark, so that no text can pose as a note or as someone else's.
    struct Row {
        enum Start {
            case speaker(Block)
            case mark
            case indent
            /// The terminal comes here by itself, from the full row above.
            case wrapped
            case code
        }

        let start: Start
        let text: Block
        let isNote: Bool
    }

    static let indent: Int = 2
    private static let entryLimit: Int = 2000
    private static let sizeLimit: Int = 4 << 20

    private var entries: [Entry] = []
    private var size: Int = 0

    var nextExpiry: Duration? { entries.lazy.compactMap(\.expiry).min() }

    mutating func append(_ entry: Entry) {
        entries.append(entry)
        size += entry.text.count
        while entries.count > Self.entryLimit || size > Self.sizeLimit && entries.count > 1 {
            size -= entries.removeFirst().text.count
        }
    }

    /// Removes the expired entries, and returns whether there were any.
    mutating func expire(at now: Duration) -> Bool {
        guard let nextExpiry, nextExpiry <= now else { return false }
        entries.removeAll { $0.expiry.map { $0 <= now } ?? false }
        size = entries.reduce(0) { $0 + $1.text.count }
        return true
    }

    /// Returns at most `count` rows from the end.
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
    /// Rows are broken between words. In a note, a word too long for a row is left for the terminal to wrap, so that
    /// an invite can be copied in one piece.
    func rows(columns: Int) -> [Transcript.Row] {
        if isCode { return [Transcript.Row(start: .code, text: text.prefix(columns: columns), isNote: true)] }
        let name: Block = speaker?.prefix(columns: columns / 2) ?? []
        var start: Transcript.Row.Start = speaker == nil ? .mark : .speaker(name)
        var margin: Int = name.displayWidth + 2
        var rows: [Transcript.Row] = []
        var rest: ArraySlice<Glyph> = text.glyphs[...]
        repeat {
            var taken: ArraySlice<Glyph> = rest.prefix(max(1, rest.fitting(columns - margin).count))
            var isBetweenWords = false
            if taken.count < rest.count, let space = rest.prefix(taken.count + 1).lastIndex(where: isSpace) {
                let word: ArraySlice<Glyph> = rest[(space + 1)...].prefix(columns).prefix { !isSpace($0) }
                isBetweenWords = word.fitting(columns - Transcript.indent).count == word.count
                if isBetweenWords { taken = rest[..<space] }
            }
            let shown: Block = text.slice((taken.first?.range.lowerBound ?? 0)..<(taken.last?.range.upperBound ?? 0))
            rows.append(Transcript.Row(start: start, text: shown, isNote: speaker == nil))
            rest = rest.dropFirst(taken.count + (isBetweenWords ? 1 : 0))
            (start, margin) = speaker == nil && !isBetweenWords ? (.wrapped, 0) : (.indent, Transcript.indent)
        } while !rest.isEmpty
        return rows
    }

    private func isSpace(_ glyph: Glyph) -> Bool { glyph.range.count == 1 && text[glyph.range.lowerBound] == 0x20 }
}

/// A character with the marks that join it, by its place in some text. The text itself stays in wiped memory.
struct Glyph {
    let range: Range<Int>
    let width: Int
}

extension Block {
    /// Returns the UTF-8 character at `start` and its size. A byte that begins no character gives nil and 1.
    func scalar(at start: Int) -> (scalar: Unicode.Scalar?, count: Int) {
        let first: UInt8 = self[start]
        guard first >= 0x80 else { return (Unicode.Scalar(first), 1) }
        var bytes: Iterator = dropFirst(start).makeIterator()
        var decoder = UTF8()
        guard case .scalarValue(let scalar) = decoder.decode(&bytes) else { return (nil, 1) }
        return (scalar, UTF8.width(scalar))
    }

    var glyphs: [Glyph] {
        var glyphs: [Glyph] = []
        var start = 0
        while start < count {
            let (scalar, length) = self.scalar(at: start)
            let width: Int = scalar?.displayWidth ?? 1
            if width == 0, let last = glyphs.popLast() {
                glyphs.append(Glyph(range: last.range.lowerBound..<start + length, width: last.width))
            } else {
                glyphs.append(Glyph(range: start..<start + length, width: width))
            }
            start += length
        }
        return glyphs
    }

    /// Escapes the text as `DisplayText` does, but in wiped memory. A byte that is not UTF-8 is spelled like `\xFF`,
    /// and a tab becomes `tab`.
    func escapedForDisplay(tab: Block = [0x20]) -> Block {
        var parts: [any ByteString] = []
        var (safe, start): (Int, Int) = (0, 0)
        while start < count {
            let (scalar, length) = self.scalar(at: start)
            if scalar?.isUnsafeToDisplay ?? true {
                let spelled: String = scalar.map { DisplayText(String($0)).string } ?? "\\x" + [self[start]].hex
                parts += [slice(safe..<start), scalar == "\t" ? tab : Block(spelled)]
                safe = start + length
            }
            start += length
        }
        return parts.isEmpty ? self : Block(joining: parts + [dropFirst(safe)])
    }

    func slice(_ range: Range<Int>) -> Block { dropFirst(range.lowerBound).prefix(range.count) }

    /// Returns as much of the start as fits into `columns`.
    func prefix(columns: Int) -> Block { prefix(glyphs.fitting(columns).size) }

    /// Returns as much of the end as fits into `columns`.
    func suffix(columns: Int) -> Block { suffix(glyphs.reversed().fitting(columns).size) }

    var displayWidth: Int { glyphs.reduce(0) { $0 + $1.width } }

    init(_ text: String) { self.init(Array(text.utf8)) }
}

extension Collection<Glyph> {
    /// Returns as many glyphs from the start as fit into `columns`.
    func fitting(_ columns: Int) -> SubSequence {
        var room: Int = columns
        return prefix { glyph in
            room -= glyph.width
            return room >= 0
        }
    }

    fileprivate var size: Int { reduce(0) { $0 + $1.range.count } }
}
