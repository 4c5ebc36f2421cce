import Primitives
import Terminal

/// The line that is being typed.
struct InputLine {
    private let limit: Int
    private(set) var text: SecretBytes = SecretBytes([UInt8]())
    /// The cursor's offset in bytes.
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

    /// Returns the text to show on either side of the cursor. A long line scrolls, keeping some of what follows in
    /// view.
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

enum Key: Equatable {
    case text(SecretBytes)
    case enter, backspace, delete, deleteOrEnd, redraw
    case left, right, wordLeft, wordRight, home, end
    case eraseWord, eraseToStart, eraseToEnd
    case up, down, pageUp, pageDown
}

/// Turns the bytes from a terminal into keys, however they are cut. Sequences are those of ECMA-48 and xterm.
struct KeyDecoder {
    private static let escape: UInt8 = 0x1B
    private static let longestSequence: Int = 32

    private static let controls: [UInt8: Key] = [
        0x01: .home, 0x02: .left, 0x04: .deleteOrEnd, 0x05: .end, 0x06: .right, 0x08: .backspace, 0x0A: .enter,
        0x0B: .eraseToEnd, 0x0C: .redraw, 0x0D: .enter, 0x15: .eraseToStart, 0x17: .eraseWord, 0x7F: .backspace,
    ]
    /// The keys, by the bytes that follow the escape.
    private static let sequences: [String: Key] = [
        "[A": .up, "OA": .up, "[B": .down, "OB": .down, "[C": .right, "OC": .right, "[D": .left, "OD": .left,
        "[H": .home, "OH": .home, "[1~": .home, "[7~": .home, "[F": .end, "OF": .end, "[4~": .end, "[8~": .end,
        "[3~": .delete, "[5~": .pageUp, "[6~": .pageDown, "[1;5C": .wordRight, "[1;3C": .wordRight, "f": .wordRight,
        "[1;5D": .wordLeft, "[1;3D": .wordLeft, "b": .wordLeft, "\u{7F}": .eraseWord,
    ]

    /// The start of an unfinished sequence or character.
    private var partial: Block = []
    private var isPasting: Bool = false

    mutating func decode(_ bytes: Block) -> [Key] {
        var rest: Block = SecretBytes(joining: [partial, bytes]).block
        var keys: [Key] = []
        while !rest.isEmpty, let (key, count) = next(in: rest) {
            if let key { keys.append(key) }
            rest = rest.dropFirst(count)
        }
        partial = rest
        return keys
    }

    /// Returns the first key, if it means anything, and its size. Returns nil if more bytes are needed.
    private mutating func next(in bytes: Block) -> (Key?, Int)? {
        let first: UInt8 = bytes[0]
        if first == Self.escape { return sequence(in: bytes) }
        if first < 0x20 || first == 0x7F {
            // Pasted text never sends or edits the line, so its line breaks become spaces.
            let isSpace: Bool = first == 0x09 || isPasting && Self.controls[first] == .enter
            if isSpace { return (.text(SecretBytes([UInt8(ascii: " ")])), 1) }
            return (isPasting ? nil : Self.controls[first], 1)
        }
        var count = 0
        while count < bytes.count, case (let scalar?, let length) = bytes.scalar(at: count),
            scalar.value >= 0x20, scalar.value != 0x7F
        {
            count += length
        }
        if count > 0 { return (.text(SecretBytes(bytes.prefix(count))), count) }
        let mayBeCut: Bool = bytes.count < 4 && bytes.dropFirst().allSatisfy(UTF8.isContinuation)
        return mayBeCut ? nil : (nil, 1)
    }

    private mutating func sequence(in bytes: Block) -> (Key?, Int)? {
        guard bytes.count > 1 else { return nil }
        var count = 2
        if "[O".utf8.contains(bytes[1]) {
            while count < min(bytes.count, Self.longestSequence), (0x20...0x3F).contains(bytes[count]) { count += 1 }
            guard count < bytes.count else { return nil }
            count += 1
        }
        let name = String(decoding: bytes.slice(1..<count), as: UTF8.self)
        if name == "[200~" || name == "[201~" { isPasting = name == "[200~" }
        guard let key = Self.sequences[name] else { return (nil, count == 2 ? 1 : count) }
        return (isPasting ? nil : key, count)
    }
}
