/// What the machine lends to the protocols, which themselves touch no file, thread or clock.
package struct Resources: Sendable {
    package let threads: any Threads
    package var clock: any WallClock
    /// Makes a place for data that must wait.
    package let makeSpool: @Sendable () -> any Spool
    /// Returns the bytes of memory that Argon2 may count on. It is asked just before Argon2 runs.
    package let availableMemory: @Sendable () -> Int

    package init(
        threads: any Threads, clock: any WallClock, makeSpool: @escaping @Sendable () -> any Spool,
        availableMemory: @escaping @Sendable () -> Int
    ) {
        self.threads = threads
        self.clock = clock
        self.makeSpool = makeSpool
        self.availableMemory = availableMemory
    }
}

/// The date and time, as a value that a test can replace.
package protocol WallClock: Sendable {
    var now: Time { get }

    /// Returns once the clock has reached `time`.
    func wait(until time: Time)
}
