import CSockets
import Glibc
import Platform

extension EventLoop.Watch {
    /// Blocks the signals `numbers`, and has the loop pass each one to `handler` when it comes.
    package static func signals(_ numbers: [Int32], on loop: EventLoop, handler: @escaping (Int32) -> Void) throws
        -> EventLoop.Watch
    {
        var set = sigset_t()
        for number in numbers { sigaddset(&set, number) }
        pthread_sigmask(SIG_BLOCK, &set, nil)
        let descriptor: Int32 = try systemCall("wait for signals") { signalfd(-1, &set, Int32(SFD_CLOEXEC)) }
        let watch = EventLoop.Watch(File(descriptor: descriptor, name: "signals"), on: loop) { _ in
            var record = signalfd_siginfo()
            guard read(descriptor, &record, MemoryLayout<signalfd_siginfo>.size) > 0 else { return }
            handler(Int32(truncatingIfNeeded: record.ssi_signo))
        }
        try watch.wait(for: .reading)
        return watch
    }
}

/// Catches Ctrl-C and its like while the loop waits, so that the others can be told goodbye. At any other time, such
/// as in a write that hangs, these signals end the process as always.
package final class Interrupts {
    package private(set) var caught: Int32?
    private var watched: sigset_t = sigset_t()
    private var watch: EventLoop.Watch?

    package init(on loop: EventLoop) throws {
        let numbers: [Int32] = [SIGINT, SIGTERM, SIGHUP].filter { !Self.isIgnored($0) }
        for number in numbers { sigaddset(&watched, number) }
        watch = try .signals(numbers, on: loop) { [weak self] in self?.caught = $0 }
        pthread_sigmask(SIG_UNBLOCK, &watched, nil)
    }

    /// A second signal is not caught.
    package func catching<Value>(_ wait: () throws -> Value) rethrows -> Value {
        guard caught == nil else { return try wait() }
        pthread_sigmask(SIG_BLOCK, &watched, nil)
        defer { pthread_sigmask(SIG_UNBLOCK, &watched, nil) }
        return try wait()
    }

    /// Lets the signal that was caught have its way.
    package func resume() {
        if let caught { raise(caught) }
    }

    private static func isIgnored(_ number: Int32) -> Bool {
        var action: sigaction = sigaction()
        sigaction(number, nil, &action)
        return unsafeBitCast(action.__sigaction_handler.sa_handler, to: Int.self)
            == unsafeBitCast(SIG_IGN, to: Int.self)
    }
}
