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

    /// A descriptor's place in the loop, which it keeps until this is released.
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

    /// What all its connections hold for sending. `SharedBuffer` keeps the count.
    package internal(set) var queuedBytes: Int = 0

    private let poller: File
    private var events: [epoll_event] = [epoll_event](repeating: epoll_event(), count: 256)
    private var entries: [UInt64: Entry] = [:]
    /// Regular files, which epoll refuses because they never keep a reader waiting.
    private var alwaysReady: Set<UInt64> = []
    private var lastKey: UInt64 = 0
    private var timers: [(due: Duration, action: () throws -> Void)] = []
    private var chores: [() -> Void] = []

    package init() throws {
        let descriptor: Int32 = try systemCall("wait for the network") { epoll_create1(Int32(EPOLL_CLOEXEC)) }
        poller = File(descriptor: descriptor, name: "the event loop")
    }

    package func after(_ delay: Duration, _ action: @escaping () throws -> Void) {
        timers.append((MonotonicClock.now + delay, action))
    }

    /// Runs `chore` once before the next wait, so that many small writes become one.
    package func beforeWaiting(_ chore: @escaping () -> Void) { chores.append(chore) }

    /// Waits until something happens or `deadline` has come, and runs the handlers. What they throw comes out here.
    package func turn(until deadline: Duration? = nil) throws {
        // A chore may be what the caller is waiting for, so it gets to look before anything blocks.
        let mayBlock: Bool = chores.isEmpty && alwaysReady.isEmpty
        while let chore = chores.popLast() { chore() }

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
        var event: epoll_event = epoll_event(events: interest.rawValue, data: epoll_data_t(u64: watch.key))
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
