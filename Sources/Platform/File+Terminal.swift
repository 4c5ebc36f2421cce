import Glibc

extension File {
    /// The width of a terminal. Nil for anything else, or if it has no size.
    package var columns: Int? {
        var size: winsize = winsize()
        return ioctl(descriptor, UInt(TIOCGWINSZ), &size) == 0 && size.ws_col > 0 ? Int(size.ws_col) : nil
    }

    /// Hides what is typed on this terminal while `body` runs. No signal that can be caught leaves it hidden.
    package func withoutEcho<Result>(_ body: () throws -> Result) throws -> Result {
        var original: termios = termios()
        // From the background this waits for the foreground, so that the settings read next are not the shell's.
        try systemCall("set up \(name)") { tcdrain(descriptor) }
        try systemCall("set up \(name)") { tcgetattr(descriptor, &original) }
        var hidden: termios = original
        hidden.c_lflag = hidden.c_lflag & ~tcflag_t(ECHO | ECHONL) | tcflag_t(ICANON | ISIG)
        hidden.c_iflag |= tcflag_t(ICRNL)
        return try SignalCleanup.withTerminal(self, original: original, changed: hidden, body)
    }
}
