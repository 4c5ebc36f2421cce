import Glibc

extension File {
    /// The terminal's width, or nil if this is no terminal or it has no size.
    package var columns: Int? { size(\.ws_col) }
    /// The terminal's height, or nil if this is no terminal or it has no size.
    package var rows: Int? { size(\.ws_row) }

    /// Hides what is typed on this terminal while `body` runs. No signal that can be caught leaves it hidden.
    package func withoutEcho<Result>(_ body: () throws -> Result) throws -> Result {
        let original: termios = try settings()
        var hidden: termios = original
        hidden.c_lflag = hidden.c_lflag & ~tcflag_t(ECHO | ECHONL) | tcflag_t(ICANON | ISIG)
        hidden.c_iflag |= tcflag_t(ICRNL)
        return try SignalCleanup.withTerminal(self, original: original, changed: hidden, body)
    }

    /// Runs `body` with the terminal in raw mode and without echo, between two escape sequences. `leaving` is also sent
    /// when a signal ends or stops the process, and `entering` when the process continues.
    package func withWholeScreen<Result>(
        entering: StaticString, leaving: StaticString, _ body: () throws -> Result
    ) throws -> Result {
        let original: termios = try settings()
        var raw: termios = original
        cfmakeraw(&raw)
        (raw.c_oflag, raw.c_cflag) = (original.c_oflag, original.c_cflag)
        raw.c_lflag |= tcflag_t(ISIG)
        return try SignalCleanup.withTerminal(
            self, original: original, changed: raw, entering: entering, leaving: leaving, body)
    }

    private func settings() throws -> termios {
        var settings = termios()
        // From the background this waits for the foreground, so that the settings read next are not the shell's.
        try systemCall("set up \(name)") { tcdrain(descriptor) }
        try systemCall("set up \(name)") { tcgetattr(descriptor, &settings) }
        return settings
    }

    private func size(_ dimension: (winsize) -> UInt16) -> Int? {
        var size = winsize()
        return ioctl(descriptor, UInt(TIOCGWINSZ), &size) == 0 && dimension(size) > 0 ? Int(dimension(size)) : nil
    }
}
