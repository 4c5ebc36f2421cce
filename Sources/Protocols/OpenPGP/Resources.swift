import Primitives

/// What the machine lends to this layer, which itself touches no file, thread or clock.
package struct Resources: Sendable {
    package let threads: any Threads
    /// Makes a place for data that must wait.
    package let makeSpool: @Sendable () -> any Spool
    /// The bytes of memory that Argon2 may count on, asked just before it runs.
    package let availableMemory: @Sendable () -> Int

    package init(
        threads: any Threads, makeSpool: @escaping @Sendable () -> any Spool,
        availableMemory: @escaping @Sendable () -> Int
    ) {
        self.threads = threads
        self.makeSpool = makeSpool
        self.availableMemory = availableMemory
    }
}
