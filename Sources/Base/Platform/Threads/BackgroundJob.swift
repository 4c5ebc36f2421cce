import Glibc

/// Work that a thread of its own does now, at intervals and whenever it is woken, until the process ends.
package struct BackgroundJob: Sendable {
    private let isDue: Monitor<Bool> = Monitor(true)

    package init(every interval: Duration, _ work: @escaping @Sendable () -> Void) throws(SystemError) {
        let isStarted: Bool = Worker.start { [isDue] in
            while true {
                isDue.wait(atMost: interval) { $0 }
                isDue.withLock { $0 = false }
                work()
            }
        }
        guard isStarted else { throw SystemError("start a thread", code: EAGAIN) }
    }

    package func wake() { isDue.announce { $0 = true } }
}
