import Primitives

/// The number of bytes that a stage handles inline before a thread is worth starting.
private let inlineLimit: Int = 512 << 10

/// Runs a sink on another thread once the stream has proved long. Releasing it stops that thread.
final class WriteBehindSink: Sink {
    private let sink: any Sink
    private var start: ThreadStarter?
    private var passed: Int = 0
    private var channel: BlockChannel?

    init(_ sink: any Sink, start: @escaping ThreadStarter) {
        self.sink = sink
        self.start = start
    }

    deinit { channel?.stop(.failure(BlockChannel.Abandoned())) }

    func write(_ block: Block) throws {
        if passed >= inlineLimit, let start = start.take() {
            let channel = BlockChannel()
            let hasStarted: Bool = start { [sink] in channel.stop(Result { try Self.pump(channel, into: sink) }) }
            if hasStarted { self.channel = channel }
        }
        if let channel { return try channel.send(block) }
        passed += block.count
        try sink.write(block)
    }

    func finish() throws {
        channel?.close(.success(()))
        try channel?.waitUntilStopped()
        channel = nil
        try sink.finish()
    }

    private static func pump(_ channel: BlockChannel, into sink: any Sink) throws {
        while case var batch = Array(try channel.receive().reversed()), !batch.isEmpty {
            while let block = batch.popLast() {
                try channel.check()
                try sink.write(block)
            }
        }
    }
}

/// Reads a source on another thread once the stream proves long. Releasing it stops the thread after its current read.
final class ReadAheadSource: Source {
    private let source: any Source
    private var start: ThreadStarter?
    private var passed: Int = 0
    private var channel: BlockChannel?
    /// The blocks that were received but not yet handed on, the next one last.
    private var batch: [Block] = []

    init(_ source: any Source, start: @escaping ThreadStarter) {
        self.source = source
        self.start = start
    }

    deinit { channel?.stop(.failure(BlockChannel.Abandoned())) }

    func next() throws -> Block? {
        if passed >= inlineLimit, let start = start.take() {
            let channel = BlockChannel()
            let hasStarted: Bool = start { [source] in
                channel.close(Result { while let block = try source.next() { try channel.send(block) } })
            }
            if hasStarted { self.channel = channel }
        }
        guard let channel else {
            let block: Block? = try source.next()
            if let block { passed += block.count } else { start = nil }
            return block
        }
        if batch.isEmpty { batch = try channel.receive().reversed() }
        return batch.popLast()
    }
}

/// A bounded queue of blocks from one thread to another.
///
/// Waking a thread costs more than handling a small block. So the receiver takes all pending blocks at once, and is
/// woken only for a whole batch. After a short timeout it takes whatever comes.
final class BlockChannel: Sendable {
    /// The other side has gone.
    struct Abandoned: Error {}

    /// The limit on pending bytes. The receiver may be busy with as many again.
    static let capacity: Int = 1 << 20
    private static let batchSize: Int = 128 << 10
    /// The bytes that each block counts for beyond its own, which bounds the number of tiny pending blocks.
    private static let overhead: Int = 256
    private static let timeout: Duration = .milliseconds(2)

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
            return state.wantsAnything || state.weight >= Self.batchSize
        }
        if isWorthWaking { monitor.wake() }
    }

    /// Ends the sending. The receiver learns of a failure after the blocks that came before it.
    func close(_ outcome: Result<Void, any Error>) {
        monitor.announce { $0.senderOutcome = outcome }
    }

    /// Returns all pending blocks, oldest first, or none at the end.
    func receive() throws -> [Block] {
        monitor.wait(atMost: Self.timeout) { $0.weight >= Self.batchSize || $0.hasEnded }
        defer { monitor.wake() }
        return try monitor.wait { state in
            try state.receiverOutcome?.get()
            state.wantsAnything = state.blocks.isEmpty
            guard !state.blocks.isEmpty else {
                try state.senderOutcome?.get()
                return state.senderOutcome == nil ? nil : []
            }
            defer { (state.blocks, state.weight) = ([], 0) }
            return state.blocks
        }
    }

    /// Ends the receiving and drops the pending blocks. Only the first outcome counts.
    func stop(_ outcome: Result<Void, any Error>) {
        monitor.announce { state in
            state.receiverOutcome = state.receiverOutcome ?? outcome
            state.blocks = []
        }
    }

    /// Throws if the channel was stopped with an error.
    func check() throws { try monitor.withLock { try $0.receiverOutcome?.get() } }

    /// Waits for `stop`, and throws its error.
    func waitUntilStopped() throws { try monitor.wait { $0.receiverOutcome }.get() }
}
