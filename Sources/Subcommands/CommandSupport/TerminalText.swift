import Primitives
import Terminal

/// Passes text on to a terminal with everything escaped that could command it, and refuses binary data.
package final class TerminalText: Sink {
    private let next: any Sink
    private var text: UTF8Stream = UTF8Stream()
    /// A final CR, held back because it is shown as it is only when LF follows.
    private var heldBack: Block = []
    private var isAtLineStart: Bool = true

    private static var notText: Failure {
        Failure(
            .other, "the data is not UTF-8 text, and is not written to a terminal",
            hint: "Write it to a file with -o FILE, or pipe it to a program.")
    }

    package init(_ next: any Sink) { self.next = next }

    package func write(_ block: Block) throws {
        guard let characters = text.characters(adding: block), !characters.contains(0) else { throw Self.notText }
        let bytes = Block(joining: [heldBack, characters])
        heldBack = bytes.suffix(bytes.last == UInt8(ascii: "\r") ? 1 : 0)
        try show(bytes.dropLast(heldBack.count))
    }

    /// Ends the last line, so that the shell's prompt starts on its own.
    package func finish() throws {
        try show(heldBack)
        guard text.isBetweenCharacters else { throw Self.notText }
        if !isAtLineStart { try next.write(text: "\n") }
        try next.finish()
    }

    private func show(_ bytes: Block) throws {
        let shown: [String] = String(decoding: bytes, as: UTF8.self).map { character in
            ["\n", "\r\n", "\t"].contains(character) ? String(character) : DisplayText(String(character)).string
        }
        try next.write(text: shown.joined())
        if let last = bytes.last { isAtLineStart = last == UInt8(ascii: "\n") }
    }
}
