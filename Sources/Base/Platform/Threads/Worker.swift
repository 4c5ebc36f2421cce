import Glibc

/// Starts a thread for some work, and says whether it could.
typealias ThreadStarter = @Sendable (_ work: @escaping () -> Void) -> Bool

/// A thread that nobody joins, so it cannot hold up the end of the process. It takes no signals.
final class Worker {
    private let work: () -> Void

    private init(_ work: @escaping () -> Void) { self.work = work }

    /// The caller hands over whatever `work` captures, and does not touch it again without a lock.
    static func start(_ work: @escaping () -> Void) -> Bool {
        let worker: Unmanaged<Worker> = .passRetained(Worker(work))
        var thread: pthread_t = pthread_t()
        let code: Int32 = withSignalsBlocked {
            pthread_create(
                &thread, nil,
                { context in
                    if let context { Unmanaged<Worker>.fromOpaque(context).takeRetainedValue().work() }
                    return nil
                }, worker.toOpaque())
        }
        if code == 0 { pthread_detach(thread) } else { worker.release() }
        return code == 0
    }
}
