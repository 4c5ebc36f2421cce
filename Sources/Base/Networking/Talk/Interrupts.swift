import CSockets
import Glibc
import Platform

/// Catches Ctrl-C and its like while the loop waits, so that the others can be told goodbye. At any other time, such
/// as in a write that hangs, these signals end the process as always.
final class Interrupts {
    private(set) var caught: Int32?
    private var watched: sigset_t = sigset_t()
    private var watch: EventLoop.Watch?

    init(on loop: EventLoop) throws {
        let numbers: [Int32] = [SIGINT, SIGTERM, SIGHUP].filter { !Self.isIgnored($0) }
        for number in numbers { sigaddset(&watched, number) }
        let file: File = try ViewDriver.queue(of: numbers)
        pthread_sigmask(SIG_UNBLOCK, &watched, nil)
        watch = EventLoop.Watch(file, on: loop) { [weak self] _ in
            var record: signalfd_siginfo = signalfd_siginfo()
            guard read(file.descriptor, &record, MemoryLayout<signalfd_siginfo>.size) > 0 else { return }
            self?.caught = Int32(truncatingIfNeeded: record.ssi_signo)
        }
        try watch?.wait(for: .reading)
    }

    /// A second signal is not caught.
    func catching<Value>(_ wait: () throws -> Value) rethrows -> Value {
        guard caught == nil else { return try wait() }
        pthread_sigmask(SIG_BLOCK, &watched, nil)
        defer { pthread_sigmask(SIG_UNBLOCK, &watched, nil) }
        return try wait()
    }

    /// Lets the signal that was caught have its way.
    func resume() {
        if let caught { raise(caught) }
    }

    private static func isIgnored(_ number: Int32) -> Bool {
        var action: sigaction = sigaction()
        sigaction(number, nil, &action)
        return unsafeBitCast(action.__sigaction_handler.sa_handler, to: Int.self)
            == unsafeBitCast(SIG_IGN, to: Int.self)
    }
}
