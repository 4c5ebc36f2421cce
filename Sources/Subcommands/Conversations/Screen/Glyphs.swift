import Primitives
import Terminal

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
