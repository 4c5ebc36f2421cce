import Primitives
import Terminal

/// One input from the user.
enum ConversationInput: Equatable, Sendable {
    /// A line without its ending. From a pipe it may be empty, or not UTF-8.
    case line(SecretBytes)
    /// A piped line over the limit, which is left out.
    case tooLong
    /// The end of the input, or Ctrl-D.
    case end
}

/// A conversation on a whole terminal: the transcript, a status line and the input line. It is only a model, which
/// takes the keyboard's bytes and gives the bytes that draw it.
struct ConversationScreen {
    /// This sequence turns on the alternate screen, which has no scroll-back, and bracketed paste.
    static let entering: StaticString = "\u{1B}[?1049h\u{1B}[?2004h"
    /// This sequence clears the screen first, for terminals that have no alternate screen.
    static let leaving: StaticString = "\u{1B}[0m\u{1B}[H\u{1B}[J\u{1B}[?2004l\u{1B}[?1049l"

    var status: DisplayText = "" { didSet { isFooterStale = isFooterStale || status != oldValue } }

    private let style: Style
    private var (columns, rows): (Int, Int) = (80, 24)
    private var transcript: Transcript = Transcript()
    private var line: InputLine
    private var decoder: KeyDecoder = KeyDecoder()
    /// The number of rows that the user has scrolled back.
    private var scroll: Int = 0
    private var isLineFull: Bool = false
    private var isTranscriptStale: Bool = true
    private var isFooterStale: Bool = true

    init(longestLine: Int, style: Style) {
        line = InputLine(limit: longestLine)
        self.style = style
    }

    var nextExpiry: Duration? { transcript.nextExpiry }

    /// Sets the size, and has everything drawn anew.
    mutating func resize(columns: Int, rows: Int) {
        (self.columns, self.rows, isTranscriptStale) = (max(8, columns), max(3, rows), true)
    }

    /// Adds a message, or a note if there is no speaker.
    mutating func add(_ text: Block, from speaker: DisplayText?, until expiry: Duration?) {
        add(Transcript.Entry(speaker: speaker.map { Block($0.string) }, text: text.escapedForDisplay(), expiry: expiry))
    }

    /// Adds the lines of a QR code.
    mutating func add(code lines: [DisplayText], until expiry: Duration?) {
        for line in lines {
            add(Transcript.Entry(speaker: nil, text: Block(line.string), expiry: expiry, isCode: true))
        }
    }

    private mutating func add(_ entry: Transcript.Entry) {
        transcript.append(entry)
        if scroll > 0 { scroll += entry.rows(columns: columns).count }
        isTranscriptStale = true
    }

    /// Forgets the transcript and what is being typed.
    mutating func wipe() {
        (transcript, decoder, scroll, isTranscriptStale) = (Transcript(), KeyDecoder(), 0, true)
        _ = line.take()
    }

    mutating func type(_ bytes: Block) -> [ConversationInput] {
        var inputs: [ConversationInput] = []
        for key in decoder.decode(bytes) {
            isFooterStale = true
            switch key {
            case .deleteOrEnd where line.text.isEmpty: return inputs + [.end]
            case .enter:
                if !line.text.isEmpty { inputs.append(.line(line.take())) }
                isLineFull = false
                move(by: -scroll)
            case .up: move(by: 1)
            case .down: move(by: -1)
            case .pageUp: move(by: max(1, rows - 3))
            case .pageDown: move(by: -max(1, rows - 3))
            case .redraw: isTranscriptStale = true
            default: isLineFull = !line.edit(key)
            }
        }
        return inputs
    }

    /// Returns the bytes that bring the terminal up to date, if any. Typing does not redraw the transcript.
    mutating func draw(at now: Duration) -> Block {
        if transcript.expire(at: now) { isTranscriptStale = true }
        defer { (isTranscriptStale, isFooterStale) = (false, false) }
        guard isTranscriptStale || isFooterStale else { return [] }
        let upper: [Block] = isTranscriptStale ? drawTranscript() : []
        return Block(joining: upper + drawFooter())
    }

    private mutating func move(by count: Int) {
        guard count != 0 else { return }
        (scroll, isTranscriptStale) = (max(0, scroll + count), true)
    }

    private mutating func drawTranscript() -> [Block] {
        let height: Int = rows - 2
        let last: [Transcript.Row] = transcript.lastRows(height + scroll, columns: columns)
        scroll = max(0, last.count - height)
        var parts: [Block] = [Block("\u{1B}[H\u{1B}[J")]
        for (index, row) in last.prefix(height).enumerated() {
            let position = Block("\u{1B}[\(index + 1)H")
            switch row.start {
            case .speaker(let name): parts += [position] + styled(1, [name, Block(":")]) + [Block(" ")]
            case .mark: parts += [position] + styled(36, [Block("* ")])
            case .indent: parts += [position, Block("".padded(to: Transcript.indent))]
            case .wrapped: break
            case .code:
                parts += [position] + styled(97, styled(40, [row.text]))
                continue
            }
            parts += row.isNote ? styled(36, [row.text]) : [row.text]
        }
        return parts
    }

    /// The last column stays empty, since writing there would scroll some terminals.
    private func drawFooter() -> [Block] {
        let remark: String = isLineFull ? "[the line is full] " : scroll > 0 ? "[scrolled back] " : ""
        let bar = Block(" \(remark)\(status.string)".padded(to: columns)).prefix(columns: columns)
        let (before, after) = line.visible(in: columns - 3)
        return [Block("\u{1B}[\(rows - 1)H\u{1B}[K\u{1B}[7m"), bar, Block("\u{1B}[0m\u{1B}[\(rows)H\u{1B}[K> ")]
            + [before, after, Block("\u{1B}[\(rows);\(before.displayWidth + 3)H")]
    }

    private func styled(_ code: Int, _ parts: [Block]) -> [Block] {
        style.isEnabled ? [Block("\u{1B}[\(code)m")] + parts + [Block("\u{1B}[0m")] : parts
    }
}
