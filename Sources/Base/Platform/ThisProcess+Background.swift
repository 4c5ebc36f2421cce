import Glibc

extension ThisProcess {
    /// Gives up the controlling terminal if this is one of its background jobs, which a prompt there would stop. The
    /// leader of a session keeps it, since the others would lose it too.
    package static func leaveTerminalIfInBackground() {
        guard getsid(0) != getpid(), let terminal = try? File(path: "/dev/tty") else { return }
        if tcgetpgrp(terminal.descriptor) != getpgrp() { _ = ioctl(terminal.descriptor, UInt(TIOCNOTTY)) }
    }
}
