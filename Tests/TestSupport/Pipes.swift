import Glibc
import Platform
import Primitives

/// The two ends of a new pipe.
package func makePipe() throws -> (reader: File, writer: File) {
    var ends: [Int32] = [0, 0]
    try systemCall("make a pipe") { pipe(&ends) }
    for end in ends { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
    return (File(descriptor: ends[0], name: "a pipe"), File(descriptor: ends[1], name: "a pipe"))
}

/// The text that a test waited for did not appear on the terminal.
private struct Stalled: Error {
    static let seconds: Int32 = 60

    let waitingFor: String
    let seen: String
}

/// A terminal whose keyboard and screen belong to the test.
package struct PseudoTerminal: Sendable {
    /// The side that a program uses.
    package let terminal: File
    private let user: File

    package init(columns: UInt16 = 80) throws {
        var (outer, inner): (Int32, Int32) = (0, 0)
        var size = winsize(ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0)
        try systemCall("make a terminal") { openpty(&outer, &inner, nil, nil, &size) }
        user = File(descriptor: outer, name: "the keyboard")
        terminal = File(descriptor: inner, name: "the terminal")
    }

    package var echoes: Bool {
        var settings = termios()
        return tcgetattr(terminal.descriptor, &settings) == 0 && settings.c_lflag & tcflag_t(ECHO) != 0
    }

    package func type(_ text: String) throws { try user.write(text.bytes) }

    /// Waits for `text` to appear, and returns what came before it. Throws if the screen stays still for too long.
    @discardableResult
    package func read(until text: String) throws -> String {
        let wanted = text.bytes
        var seen: [UInt8] = []
        while !seen.suffix(wanted.count).elementsEqual(wanted) {
            var request = pollfd(fd: user.descriptor, events: Int16(POLLIN), revents: 0)
            guard try systemCall("watch the screen", { poll(&request, 1, Stalled.seconds * 1000) }) > 0 else {
                throw Stalled(waitingFor: text, seen: seen.text)
            }
            seen += try [UInt8](count: 1) { _ = try user.read(into: $0) }
        }
        return seen.dropLast(wanted.count).text
    }

    /// What has appeared since the last look.
    package func screen() throws -> String {
        try terminal.write("<end>".bytes)
        return try read(until: "<end>")
    }
}
