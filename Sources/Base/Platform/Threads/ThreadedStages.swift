import Primitives

/// How much a stage handles inline before a thread pays for itself.
private let inlineLimit: Int = 512 << 10

/// Runs a sink on another thread once enough has passed. Dropping it stops that thread.
final class BehindSink: Sink {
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
        if passed >= inlineLimit, let start = start.take() { startWorker(with: start) }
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

    private func startWorker(with start: ThreadStarter) {
        let channel = BlockChannel()
        let hasStarted: Bool = start { [sink] in channel.stop(Result { try Self.pump(channel, into: sink) }) }
        if hasStarted { self.channel = channel }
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

/// Reads a source on another thread once enough has passed. Dropping it stops that thread after its current read.
final class AheadSource: Source {
    private let source: any Source
    private var start: ThreadStarter?
    private var passed: Int = 0
    private var channel: BlockChannel?
    /// Received but not yet handed on, the next block last.
    private var batch: [Block] = []

    init(_ source: any Source, start: @escaping ThreadStarter) {
        self.source = source
        self.start = start
    }

    deinit { channel?.stop(.failure(BlockChannel.Abandoned())) }

    func next() throws -> Block? {
        if passed >= inlineLimit, let start = start.take() { startWorker(with: start) }
        guard let channel else {
            let block: Block? = try source.next()
            if let block { passed += block.count } else { start = nil }
            return block
        }
        if batch.isEmpty { batch = try channel.receive().reversed() }
        return batch.popLast()
    }

    private func startWorker(with start: ThreadStarter) {
        let channel = BlockChannel()
        let hasStarted: Bool = start { [source] in
            channel.close(Result { while let block = try source.next() { try channel.send(block) } })
        }
        if hasStarted { self.channel = channel }
    }
}
