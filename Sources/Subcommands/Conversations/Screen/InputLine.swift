import Primitives
import Terminal

/// The line that is being typed.
struct InputLine {
    private let limit: Int
    private(set) var text: SecretBytes = SecretBytes([UInt8]())
    /// In bytes.
    private var cursor: Int = 0

    init(limit: Int) { self.limit = limit }

    /// Returns false, and changes nothing, if the line would get too long.
    mutating func edit(_ key: Key) -> Bool {
        switch key {
        case .text(let typed):
            guard text.count + typed.count <= limit else { return false }
            replace(cursor..<cursor, with: typed.block)
        case .backspace: replace(previous..<cursor)
        case .delete, .deleteOrEnd: replace(cursor..<next)
        case .eraseWord: replace(previousWord..<cursor)
        case .eraseToStart: replace(0..<cursor)
        case .eraseToEnd: replace(cursor..<text.count)
        case .left: cursor = previous
        case .right: cursor = next
        case .wordLeft: cursor = previousWord
        case .wordRight: cursor = nextWord
        case .home: cursor = 0
        case .end: cursor = text.count
        case .enter, .redraw, .up, .down, .pageUp, .pageDown: break
        }
        return true
    }

    mutating func take() -> SecretBytes {
        defer { self = InputLine(limit: limit) }
        return text
    }

    /// What is shown on either side of the cursor. A long line scrolls, keeping some of what follows in view.
    func visible(in columns: Int) -> (before: Block, after: Block) {
        let following: Block = after.escapedForDisplay().prefix(columns: columns)
        let shown: Block = before.escapedForDisplay().suffix(
            columns: columns - min(following.displayWidth, columns / 3))
        return (shown, following.prefix(columns: columns - shown.displayWidth))
    }

    private var before: Block { text.block.prefix(cursor) }
    private var after: Block { text.block.dropFirst(cursor) }
    private var previous: Int { before.glyphs.last?.range.lowerBound ?? 0 }
    private var next: Int { cursor + (after.glyphs.first?.range.upperBound ?? 0) }
    private var previousWord: Int { before.reversed().drop { $0 == 0x20 }.drop { $0 != 0x20 }.count }
    private var nextWord: Int { text.count - after.drop { $0 == 0x20 }.drop { $0 != 0x20 }.count }

    private mutating func replace(_ range: Range<Int>, with new: Block = []) {
        text = SecretBytes(joining: [text.prefix(range.lowerBound), new, text.dropFirst(range.upperBound)])
        cursor = range.lowerBound + new.count
    }
}
