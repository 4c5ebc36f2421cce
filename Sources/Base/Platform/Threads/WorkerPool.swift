/// Threads that help with parallel loops. They start when first needed and then stay.
///
/// Whoever brings a loop works on it too, and waits only for steps that are already running. So loops may nest,
/// come from several threads, or find no helper at all.
final class WorkerPool: Sendable {
    private final class Loop {
        let count: Int
        /// Returns false to leave out the steps that have not begun.
        let step: @Sendable (Int) -> Bool
        var next: Int = 0
        var running: Int = 0

        init(count: Int, step: @escaping @Sendable (Int) -> Bool) {
            self.count = count
            self.step = step
        }

        func claim() -> Int? {
            guard next < count else { return nil }
            running += 1
            next += 1
            return next - 1
        }
    }

    /// Its lock also guards the counters of each loop.
    private struct State {
        var loops: [Loop] = []
        var helpers: Int = 0
    }

    private let monitor: Monitor<State> = Monitor(State())
    private let start: ThreadStarter

    init(start: @escaping ThreadStarter) { self.start = start }

    /// Runs `step` for the numbers below `count`, beginning them in order, on up to `width` threads.
    func run(count: Int, width: Int, step: @escaping @Sendable (Int) -> Bool) {
        let loop = Loop(count: count, step: step)
        monitor.announce { state in
            state.loops.append(loop)
            while state.helpers < min(width, count) - 1, start({ self.help() }) { state.helpers += 1 }
        }
        while let index = monitor.withLock({ _ in loop.claim() }) { perform(index, of: loop) }
        monitor.wait { state in loop.running == 0 ? state.loops.removeAll { $0 === loop } : nil }
    }

    private func help() {
        while true {
            let (loop, index) = monitor.wait { state in
                state.loops.last { $0.next < $0.count }.flatMap { loop in loop.claim().map { (loop, $0) } }
            }
            perform(index, of: loop)
        }
    }

    private func perform(_ index: Int, of loop: Loop) {
        let goesOn: Bool = loop.step(index)
        let isDone: Bool = monitor.withLock { _ in
            if !goesOn { loop.next = loop.count }
            loop.running -= 1
            return loop.running == 0 && loop.next == loop.count
        }
        if isDone { monitor.wake() }
    }
}
