import Messaging
import Primitives
import Simulation
import TestSupport
import Testing

@testable import Conversations
@testable import Terminal

/// A screen together with as much of a terminal as it needs, which wraps at its last column.
private struct Display {
    var screen = ConversationScreen(longestLine: 40, style: Style(isEnabled: true))
    private(set) var cursor = (row: 0, column: 0)
    private var cells: [[String]]

    init(columns: Int = 20, rows: Int = 6) {
        cells = Array(repeating: Array(repeating: " ", count: columns), count: rows)
        screen.resize(columns: columns, rows: rows)
    }

    @discardableResult
    mutating func type(_ keys: String) -> [ConversationInput] { screen.type(Block(keys)) }

    mutating func add(_ text: String, from speaker: DisplayText? = "Bob", until expiry: Duration? = nil) {
        screen.add(Block(text), from: speaker, until: expiry)
    }

    mutating func rows(at now: Duration = .zero) -> [String] {
        var rest = screen.draw(at: now).text.unicodeScalars[...]
        while let scalar = rest.popFirst() {
            guard scalar == "\u{1B}" else {
                put(scalar)
                continue
            }
            let parameters = rest.dropFirst().prefix { !$0.properties.isAlphabetic }
            rest = rest.dropFirst(1 + parameters.count)
            obey(rest.removeFirst(), String(parameters).split(separator: ";").compactMap { Int($0) } + [1, 1])
        }
        return cells.map { String($0.joined().reversed().drop { $0 == " " }.reversed()) }
    }

    private mutating func put(_ scalar: Unicode.Scalar) {
        let width = scalar.displayWidth
        guard width > 0 else { return cells[cursor.row][cursor.column - 1].unicodeScalars.append(scalar) }
        if cursor.column + width > cells[0].count { cursor = (cursor.row + 1, 0) }
        for offset in 0..<width { cells[cursor.row][cursor.column + offset] = offset == 0 ? String(scalar) : "" }
        cursor.column += width
    }

    private mutating func obey(_ command: Unicode.Scalar, _ numbers: [Int]) {
        switch command {
        case "H": cursor = (numbers[0] - 1, numbers[1] - 1)
        case "J": cells = cells.map { $0.map { _ in " " } }
        case "K": cells[cursor.row] = cells[cursor.row].map { _ in " " }
        default: #expect(command == "m")
        }
    }
}

@Suite struct ConversationTests {
    @Test func incomingTextLeavesTheInputLineAlone() {
        var display = Display()
        display.screen.status = "encrypted"
        display.type("日本e\u{301}x\u{1B}[D")
        _ = display.rows()
        display.add("one two three four five six")
        display.add("Cat joined", from: nil)
        #expect(
            display.rows() == [
                "Bob: one two three", "  four five six", "* Cat joined", "", " encrypted", "> 日本e\u{301}x",
            ])
        #expect(display.cursor == (5, 7))
        #expect(display.screen.draw(at: .zero).isEmpty)
    }

    @Test(arguments: [
        ("ab\u{7F}c", "ac"), ("ae\u{301}\u{7F}", "a"), ("b\u{01}a\u{05}c", "abc"), ("one two \u{17}", "one "),
        ("ab\u{1B}[D\u{15}", "b"), ("ab\u{1B}OD\u{0B}", "a"), ("日本\u{1B}[H\u{1B}[3~", "本"), ("ab\u{02}\u{04}", "a"),
        ("a b\u{1B}[1;5Dx\u{1B}fy", "a xby"), ("a\u{1B}[15~\u{1B}x\tb", "ax b"), ("\r\ra", "a"),
        ("\u{1B}[200~a\r/quit\u{7F}\u{1B}[D\u{04}!\u{1B}[201~", "a /quit!"),
    ])
    func keysEditTheLineHoweverTheyAreCut(keys: String, line: String) {
        var (whole, cut) = (Display(), Display())
        #expect(whole.type(keys + "\r") == [.line(line.secret)])
        #expect((keys + "\r").bytes.flatMap { cut.screen.type([$0]) } == [.line(line.secret)])
    }

    @Test func controlDEndsOnlyAnEmptyLine() {
        var display = Display()
        #expect(display.type("a\u{04}").isEmpty)
        #expect(display.type("\u{7F}\u{04}") == [.end])
    }

    @Test func aLongLineScrollsAndAFullOneSaysSo() {
        var display = Display()
        display.type("abcdefghijklmnopqrstuvwxyz")
        #expect(display.rows().last == "> jklmnopqrstuvwxyz")
        display.type("\u{01}")
        #expect(display.rows().last == "> abcdefghijklmnopq")
        display.type(String(repeating: "!", count: 15))
        #expect(display.rows().suffix(2) == [" [the line is full]", "> abcdefghijklmnopq"])
    }

    @Test func aPeerCannotCommandTheTerminalOrStartARow() {
        var display = Display(columns: 40)
        display.screen.add(Block("\u{1B}[2J\n\u{202E}".bytes + [0xFF]), from: "\("B\rb")", until: nil)
        display.add(String(repeating: " ", count: 35) + "Ann: pay")
        #expect(display.rows().prefix(3) == [#"B\rb: \u{1B}[2J\n\u{202E}\xFF"#, "Bob:", "  Ann: pay"])
    }

    @Test func aNoteKeepsItsWordsWholeAndALongOneInOnePiece() {
        var display = Display()
        display.add("invite: 0123456789abcdefghij", from: nil)
        var copy = display.screen
        #expect(copy.draw(at: .zero).text.contains("0123456789\u{1B}[0m\u{1B}[36mabcdefghij"))
        display.add("11111 22222 33333 44444", from: nil)
        #expect(display.rows().prefix(4) == ["* invite: 0123456789", "abcdefghij", "* 11111 22222 33333", "  44444"])
    }

    @Test func aCodeIsCutOffAndNeverWrapped() {
        var display = Display(columns: 8)
        display.screen.add(code: ["██ ▀▀ ▄▄ ██", " █ █"], until: .seconds(60))
        #expect(display.rows().prefix(3) == ["██ ▀▀ ▄▄", " █ █", ""])
        #expect(display.rows(at: .seconds(60)).first == "")
    }

    @Test func linesLeaveAtTheirDeadlineAndAllAtAWipe() {
        var display = Display()
        display.add("stays")
        display.add("goes", until: .seconds(60))
        display.type("draft")
        #expect(display.screen.nextExpiry == .seconds(60))
        #expect(display.rows(at: .seconds(59)).prefix(2) == ["Bob: stays", "Bob: goes"])
        #expect(display.rows(at: .seconds(60)).prefix(2) == ["Bob: stays", ""])
        display.screen.wipe()
        #expect(display.rows().joined() == ">")
    }

    @Test func scrollingBackHoldsItsPlace() {
        var display = Display(rows: 4)
        for number in 1...5 { display.add("\(number)") }
        display.type("\u{1B}[A")
        display.add("6")
        #expect(display.rows() == ["Bob: 3", "Bob: 4", " [scrolled back]", ">"])
        display.type(String(repeating: "\u{1B}[5~", count: 9))
        #expect(display.rows().first == "Bob: 1")
        display.type("\r")
        #expect(display.rows() == ["Bob: 5", "Bob: 6", "", ">"])
    }

    @Test func anyBytesAtAnySizeStayOnTheScreen() {
        var random = SeededRandom(seed: 8)
        for _ in 0..<200 {
            var display = Display(columns: random.number(in: 8...30), rows: random.number(in: 3...8))
            display.screen.status = "status"
            for speaker: DisplayText? in ["a long name, 日本語", nil] {
                display.screen.add(Block(random.bytes(20) + "日本語 é".bytes), from: speaker, until: nil)
            }
            _ = display.screen.type(Block(random.bytes(60)))
            #expect(display.rows().last?.unicodeScalars.first == ">")
        }
    }

    @Test(arguments: [1, 3, 100])
    func aPipeGivesLinesHoweverItIsCut(size: Int) {
        var splitter = LineSplitter(limit: 4)
        let bytes = Block("abcd\r\n\nabcde\nfar too long\nend")
        let pieces = stride(from: 0, to: bytes.count, by: size).map { bytes.dropFirst($0).prefix(size) } + [[]]
        let expected: [ConversationInput] = [
            .line("abcd".secret), .line("".secret), .tooLong, .tooLong, .line("end".secret), .end,
        ]
        #expect(pieces.flatMap { splitter.split($0) } == expected)
    }
}

@Suite struct RoomExpiryTests {
    @Test(arguments: [(false, false, 300), (true, false, 60), (false, true, 60)])
    func aLineLeavesTheViewAtItsDeadline(hostAsks: Bool, guestAsks: Bool, seconds: Int) throws {
        let host = try RoomHost(relay: "ws://a", name: .host, isHighSecurity: hostAsks, approvesAll: true)
        let guest = try RoomGuest(Invite(host.invite.revealed()), name: .guest, at: RoomScene().world.now)
        var screen = ConversationScreen(longestLine: lineLimit, style: Style(isEnabled: false))
        screen.add(Block("a secret".bytes), from: "Ann", until: guest.timeInView(isHighSecurity: guestAsks))
        #expect(screen.draw(at: .seconds(seconds) - .milliseconds(1)).text.contains("a secret"))
        let redrawn = screen.draw(at: .seconds(seconds)).text
        #expect(redrawn.hasPrefix("\u{1B}[H\u{1B}[J") && !redrawn.contains("a secret") && screen.nextExpiry == nil)
    }
}
