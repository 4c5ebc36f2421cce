import Primitives
import Terminal

/// Passes text on to a terminal with everything escaped that could command it, and refuses binary data.
final class TerminalText: Sink {
    private let next: any Sink
    /// The start of a character, or a CR, whose rest has not come yet.
    private var pending: [UInt8] = []
    private var isAtLineStart: Bool = true

    init(_ next: any Sink) { self.next = next }

    func write(_ block: Block) throws {
        pending += block
        let held: Int = pending.last == UInt8(ascii: "\r") ? 1 : Self.unfinishedCount(in: pending)
        try show(pending.dropLast(held))
        pending = pending.suffix(held)
    }

    /// Ends the last line, so that the shell's prompt starts on its own.
    func finish() throws {
        try show(pending[...])
        if !isAtLineStart { try next.write(text: "\n") }
        try next.finish()
    }

    private func show(_ bytes: ArraySlice<UInt8>) throws {
        guard !bytes.contains(0), let text = String(validating: bytes, as: UTF8.self) else {
            throw Failure(
                .other, "the data is not UTF-8 text, and is not written to a terminal",
                hint: "Write it to a file with -o FILE, or pipe it to a program.")
        }
        let shown: [String] = text.map { character in
            ["\n", "\r\n", "\t"].contains(character) ? String(character) : String(character).escapedForDisplay
        }
        try next.write(text: shown.joined())
        isAtLineStart = bytes.last.map { $0 == UInt8(ascii: "\n") } ?? isAtLineStart
    }

    /// How many bytes at the end belong to a character that is not complete.
    private static func unfinishedCount(in bytes: [UInt8]) -> Int {
        let count: Int = bytes.suffix(3).reversed().prefix { $0 & 0xC0 == 0x80 }.count + 1
        guard count <= bytes.count else { return 0 }
        return (~bytes[bytes.count - count]).leadingZeroBitCount > count ? count : 0
    }
}
