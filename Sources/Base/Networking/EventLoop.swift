import CSockets
import Glibc
import Platform

/// Waits for descriptors and timers, on one thread. Times are those of `MonotonicClock`.
package final class EventLoop {
    package struct Readiness: OptionSet, Sendable {
        package static let reading: Readiness = Readiness(rawValue: EPOLLIN.rawValue)
        package static let writing: Readiness = Readiness(rawValue: EPOLLOUT.rawValue)

        package let rawValue: UInt32

        package init(rawValue: UInt32) { self.rawValue = rawValue }
    }

    /// A descriptor's registration with the loop, which lasts until this is released.
    package final class Watch {
        fileprivate let file: File
        fileprivate let key: UInt64
        fileprivate let handler: (Readiness) throws -> Void
        fileprivate var interest: Readiness = []
        private let loop: EventLoop

        /// An error or a hang-up counts as every readiness that was asked for.
        package init(_ file: File, on loop: EventLoop, handler: @escaping (Readiness) throws -> Void) {
            loop.lastKey += 1
            (self.file, self.loop, self.handler, key) = (file, loop, handler, loop.lastKey)
        }

        deinit { try? wait(for: []) }

        package func wait(for interest: Readiness) throws {
            if interest != self.interest { try loop.change(self, to: interest) }
        }
    }

    private struct Entry {
        weak var watch: Watch?
    }

    /// The bytes that all the loop's connections hold for sending. `SharedBuffer` keeps the count.
    package internal(set) var queuedBytes: Int = 0

    private let poller: File
    private var events: [epoll_event] = [epoll_event](repeating: epoll_event(), count: 256)
    private var entries: [UInt64: Entry] = [:]
    /// The keys of regular files, which epoll refuses because they never keep a reader waiting.
    private var alwaysReady: Set<UInt64> = []
    private var lastKey: UInt64 = 0
    private var timers: [(due: Duration, action: () throws -> Void)] = []
    private var tasks: [() -> Void] = []

    package init() throws {
        let descriptor: Int32 = try systemCall("wait for the network") { epoll_create1(Int32(EPOLL_CLOEXEC)) }
        poller = File(descriptor: descriptor, name: "the event loop")
    }

    package func after(_ delay: Duration, _ action: @escaping () throws -> Void) {
        timers.append((MonotonicClock.now + delay, action))
    }

    /// Runs `task` once before the next wait, so that many small writes become one.
    package func beforeWaiting(_ task: @escaping () -> Void) { tasks.append(task) }

    /// Waits until something happens or `deadline` has come, and runs the handlers. Their errors are thrown from here.
    package func turn(until deadline: Duration? = nil) throws {
        // A task may bring about what the caller is waiting for, so a turn that runs one does not block.
        let mayBlock: Bool = tasks.isEmpty && alwaysReady.isEmpty
        while let task = tasks.popLast() { task() }

        let wake: Duration? = (timers.map(\.due) + [deadline].compactMap { $0 }).min()
        let timeout: Int32 = mayBlock ? wake.map(Self.milliseconds(until:)) ?? -1 : 0
        let count: Int32 = epoll_wait(poller.descriptor, &events, Int32(events.count), timeout)
        guard count >= 0 || errno == EINTR else { throw SystemError("wait for the network", code: errno) }
        for event in events.prefix(Int(max(0, count))) {
            let isBroken: Bool = event.events & (EPOLLERR.rawValue | EPOLLHUP.rawValue) != 0
            try notify(event.data.u64, of: isBroken ? [.reading, .writing] : Readiness(rawValue: event.events))
        }
        for key in alwaysReady { try notify(key, of: [.reading, .writing]) }

        let now: Duration = MonotonicClock.now
        while let index = timers.firstIndex(where: { $0.due <= now }) { try timers.remove(at: index).action() }
    }

    private func notify(_ key: UInt64, of readiness: Readiness) throws {
        guard let watch = entries[key]?.watch, !readiness.isDisjoint(with: watch.interest) else { return }
        try watch.handler(readiness.intersection(watch.interest))
    }

    /// With no interest the descriptor leaves epoll, which would otherwise still report a hang-up without end.
    private func change(_ watch: Watch, to interest: Readiness) throws {
        let operation: Int32 = interest.isEmpty ? EPOLL_CTL_DEL : watch.interest.isEmpty ? EPOLL_CTL_ADD : EPOLL_CTL_MOD
        var event = epoll_event(events: interest.rawValue, data: epoll_data_t(u64: watch.key))
        if epoll_ctl(poller.descriptor, operation, watch.file.descriptor, &event) != 0 {
            guard errno == EPERM else { throw SystemError("wait for \(watch.file.name)", code: errno) }
            if interest.isEmpty { alwaysReady.remove(watch.key) } else { alwaysReady.insert(watch.key) }
        }
        watch.interest = interest
        entries[watch.key] = interest.isEmpty ? nil : Entry(watch: watch)
    }

    private static func milliseconds(until moment: Duration) -> Int32 {
        Int32(max(0, min(3_600_000, ((moment - MonotonicClock.now) / .milliseconds(1)).rounded(.up))))
    }
}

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

    /// Runs `wait` with the signals caught. A second signal is not caught.
    package func catching<Value>(_ wait: () throws -> Value) rethrows -> Value {
        guard caught == nil else { return try wait() }
        pthread_sigmask(SIG_BLOCK, &watched, nil)
        defer { pthread_sigmask(SIG_UNBLOCK, &watched, nil) }
        return try wait()
    }

    /// Raises the signal that was caught, if any, so that it ends the process.
    package func resume() { if let caught { raise(caught) } }

    private static func isIgnored(_ number: Int32) -> Bool {
        var action = sigaction()
        sigaction(number, nil, &action)
        return unsafeBitCast(action.__sigaction_handler.sa_handler, to: Int.self)
            == unsafeBitCast(SIG_IGN, to: Int.self)
    }
}
