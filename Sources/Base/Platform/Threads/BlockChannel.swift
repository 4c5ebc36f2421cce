import Primitives

/// A bounded queue of blocks from one thread to another.
///
/// Wake-ups cost more than small blocks do. So the receiver takes all that waits at once, and is woken only for a
/// worthwhile batch. After a moment without one, it settles for whatever comes.
final class BlockChannel: Sendable {
    /// The other side has gone.
    struct Abandoned: Error {}

    /// Holds for what waits. The receiver may be busy with as much again.
    static let capacity: Int = 1 << 20
    private static let batch: Int = 128 << 10
    /// What a block weighs beyond its bytes, which bounds how many tiny ones wait.
    private static let overhead: Int = 256
    private static let patience: Duration = .milliseconds(2)

    private struct State {
        var blocks: [Block] = []
        var weight: Int = 0
        var wantsAnything: Bool = false
        var senderOutcome: Result<Void, any Error>?
        var receiverOutcome: Result<Void, any Error>?

        var hasEnded: Bool { senderOutcome != nil || receiverOutcome != nil }
    }

    private let monitor: Monitor<State> = Monitor(State())

    /// Waits for room. Throws the error with which the receiver stopped.
    func send(_ block: Block) throws {
        let isWorthWaking: Bool = try monitor.wait { state in
            try state.receiverOutcome?.get()
            guard state.weight < Self.capacity else { return nil }
            state.blocks.append(block)
            state.weight += block.count + Self.overhead
            return state.wantsAnything || state.weight >= Self.batch
        }
        if isWorthWaking { monitor.wake() }
    }

    /// No more will be sent. The receiver learns of a failure after the blocks that came before it.
    func close(_ outcome: Result<Void, any Error>) {
        monitor.announce { $0.senderOutcome = outcome }
    }

    /// Everything that waits, oldest first. Empty at the end.
    func receive() throws -> [Block] {
        monitor.wait(atMost: Self.patience) { $0.weight >= Self.batch || $0.hasEnded }
        defer { monitor.wake() }
        return try monitor.wait { state in
            try state.receiverOutcome?.get()
            state.wantsAnything = state.blocks.isEmpty
            guard !state.blocks.isEmpty else { return try state.senderOutcome.map { try $0.map { [] }.get() } }
            defer { (state.blocks, state.weight) = ([], 0) }
            return state.blocks
        }
    }

    /// No more will be received, and what waits is dropped. Only the first outcome counts.
    func stop(_ outcome: Result<Void, any Error>) {
        monitor.announce { state in
            state.receiverOutcome = state.receiverOutcome ?? outcome
            state.blocks = []
        }
    }

    /// Throws if the channel was stopped with an error.
    func check() throws {
        try monitor.withLock { try $0.receiverOutcome?.get() }
    }

    /// Waits for `stop`, and throws its error.
    func waitUntilStopped() throws {
        try monitor.wait { $0.receiverOutcome }.get()
    }
}
