import Foundation
import Platform
import Primitives
import TestSupport
import Testing

@testable import Terminal

@Suite struct ConsoleTests {
    let pty: PseudoTerminal
    var prompt: Prompt { Prompt(terminal: pty.terminal) }

    init() throws { pty = try PseudoTerminal(columns: 70) }

    @Test func colourIsForWillingTerminals() throws {
        #expect(Style(for: pty.terminal) { _ in nil }.red("x") == "\u{1B}[31mx\u{1B}[0m")
        #expect(Style(for: pty.terminal) { ["NO_COLOR": "1"][$0] }.red("x") == "x")
        #expect(Style(for: pty.terminal) { ["TERM": "dumb"][$0] }.red("x") == "x")
        #expect(Style(for: try makePipe().writer) { _ in nil }.red("x") == "x")
        #expect(Console(pty.terminal).width == 70)
    }

    @Test func aStrangersTextReachesTheTerminalEscapedAndItsStyleDoesNot() throws {
        let name = "\u{1B}[2JEve"
        let style = Style(for: pty.terminal) { _ in nil }
        try Console(pty.terminal).line("by \(style.bold("\(name)"))")
        try Console(pty.terminal).json([JSON(name)])
        try prompt.say("\(name)?")
        let lines = ["by \u{1B}[1m\\u{1B}[2JEve\u{1B}[0m", "[", #"  "\u001b[2JEve""#, "]", #"\u{1B}[2JEve?"#, ""]
        #expect(try pty.screen() == lines.joined(separator: "\r\n"))
    }

    /// Types `keys` once the question is on the screen.
    func secret(typing keys: String) throws -> SecretBytes {
        Thread.detachNewThread { [pty] in
            _ = try? pty.read(until: "Passphrase: ")
            try? pty.type(keys)
        }
        return try prompt.secret("Passphrase: ")
    }

    @Test func aSecretIsNotEchoed() throws {
        #expect(try secret(typing: " pässX\u{7F}word \r") == " pässword ".secret)
        #expect(try pty.screen() == "\r\n")
        #expect(pty.echoes)
    }

    @Test func aSecretThatWasCutShortIsRefused() {
        #expect(throws: PromptError.noAnswer) { try secret(typing: "\u{4}") }
        #expect(throws: PromptError.tooLong) { try secret(typing: String(repeating: "x", count: 5000) + "\n") }
        #expect(pty.echoes)
    }

    @Test(arguments: [
        ("Y\n", false, true), ("\n", false, false), ("\n", true, true), ("eh\n no\n", true, false),
        ("\u{4}", true, false),
    ])
    func confirming(keys: String, fallback: Bool, expected: Bool) throws {
        try pty.type(keys)
        #expect(try prompt.confirm("Delete?", default: fallback) == expected)
    }

    @Test func aSecretCanBeShown() throws {
        try prompt.show("ABCD".secret, after: "Code: ")
        #expect(try pty.screen() == "Code: ABCD\r\n")
    }

    /// Four blocks of 256 KiB, which arrive `step` apart.
    func progress(total: Int?, step: Duration, isShown: Bool = true) -> Terminal.Progress {
        let source = MemorySource([UInt8](repeating: 0, count: 1 << 20))
        return Progress(source, label: "signing", meter: meter(total: total, step: step, isShown: isShown))
    }

    /// A meter whose clock moves by `step` each time it is read.
    func meter(total: Int?, step: Duration, isShown: Bool = true) -> ProgressMeter {
        var now = Duration.zero
        return ProgressMeter(total: total, isShown: isShown, line: StatusLine(pty.terminal)) {
            now += step
            return now
        }
    }

    @Test func oneMeterCountsManySourcesEvenIfAllAreEmpty() throws {
        let empty = meter(total: 0, step: .seconds(1))
        for _ in 0..<2 { empty.draw(label: "1/2") }
        #expect(try pty.screen() == "\r1/2  \(ByteCount(0))  \(ByteCount(0))/s")
        let shared = meter(total: 4096, step: .seconds(1))
        for _ in 0..<2 {
            try shared.counting(MemorySource([UInt8](repeating: 0, count: 1024))).drain()
            shared.draw(label: "2/4")
        }
        #expect(try pty.screen() == "\r2/4  2 KiB of 4 KiB (50%)  2 KiB/s  0:01 left")
    }

    @Test func progressShowsAndIsErased() throws {
        let source = progress(total: 1 << 20, step: .seconds(1))
        for _ in 0..<2 { _ = try source.next() }
        #expect(try pty.screen() == "\rsigning  512 KiB of 1 MiB (50%)  512 KiB/s  0:01 left")
        try source.drain()
        #expect(try pty.screen().hasSuffix("   \r"))
    }

    @Test func stoppedProgressStaysAway() throws {
        let source = progress(total: nil, step: .seconds(1))
        for _ in 0..<2 { _ = try source.next() }
        source.stop()
        try source.drain()
        #expect(try pty.screen() == "\rsigning  512 KiB  512 KiB/s\r\("".padded(to: 27))\r")
    }

    @Test func shortOrUnwatchedWorkShowsNothing() throws {
        try progress(total: nil, step: .milliseconds(100)).drain()
        try progress(total: nil, step: .seconds(1), isShown: false).drain()
        #expect(try pty.screen() == "")
    }
}
