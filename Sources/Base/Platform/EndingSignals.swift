import Glibc

/// The signals that ask the process to end, held back so that a thread can answer them. A thread may do what a
/// handler may not, and it also runs while the main thread waits at a prompt.
package struct EndingSignals: Sendable {
    private let signals: sigset_t

    /// Blocks the signals for good, except those that are ignored, as under `nohup`.
    package init() {
        var signals = sigset_t()
        for number in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            var action = sigaction()
            sigaction(number, nil, &action)
            let handler = unsafeBitCast(action.__sigaction_handler.sa_handler, to: Int.self)
            if handler != unsafeBitCast(SIG_IGN, to: Int.self) { sigaddset(&signals, number) }
        }
        pthread_sigmask(SIG_BLOCK, &signals, nil)
        self.signals = signals
    }

    /// Starts the thread. When a signal comes, or if one has come, it runs `cleanUp`, which must end by calling `die`.
    package func answer(_ cleanUp: @escaping @Sendable (_ die: () -> Void) -> Void) throws(SystemError) {
        let hasStarted: Bool = Worker.start {
            var number: Int32 = 0
            if sigwait([signals], &number) == 0 { cleanUp { SignalCleanup.die(of: number) } }
        }
        guard hasStarted else { throw SystemError("start a thread", code: EAGAIN) }
    }
}
