import Primitives

/// The proof that a message has passed its checks. Only the operations of `Message` can make one.
package struct PassedChecks {
    fileprivate init() {}
}

/// Where the data of a decrypted or verified message goes. It can be completed only with `PassedChecks`.
package protocol PlaintextOutput: AnyObject {
    /// Whether nothing that is written can be seen before `release`, as with a file that has no name yet. Any other
    /// output is written to only with data that has passed its checks.
    var isProvisional: Bool { get }

    func write(_ block: Block) throws
    func release(after checks: PassedChecks) throws
}

/// Keeps the data of a message for a program that goes on to read it.
package final class SpooledPlaintext: PlaintextOutput {
    package let isProvisional: Bool = true
    /// The data, which is nil until the message has passed its checks.
    package private(set) var contents: (any Source)?
    private let spool: any Spool

    package init(_ resources: Resources) { spool = resources.makeSpool() }

    package func write(_ block: Block) throws { try spool.write(block) }
    package func release(after _: PassedChecks) throws { contents = try spool.replay() }
}

/// Stands before an output, and keeps data from it for as long as that has not passed its checks.
final class Quarantine: Sink {
    private let output: any Sink
    private let isProvisional: Bool
    private let resources: Resources
    /// The spool, and the way into it. Sealing and writing take as long as the hash before them, so they get a thread.
    private var held: (spool: any Spool, input: any Sink)?

    init(_ output: any Sink, isProvisional: Bool, _ resources: Resources) {
        self.output = resources.threads.behind(output)
        self.isProvisional = isProvisional
        self.resources = resources
    }

    /// Runs `body` with a quarantine before `output`, and releases the data only if `body` returns.
    static func releasing<Value>(
        to output: (any PlaintextOutput)?, _ resources: Resources, after body: (Quarantine) throws -> Value
    ) throws -> Value {
        let sink = ClosureSink(write: { try output?.write($0) }, finish: {})
        let quarantine = Quarantine(sink, isProvisional: output?.isProvisional ?? true, resources)
        let value: Value = try body(quarantine)
        try quarantine.finish()
        try output?.release(after: PassedChecks())
        return value
    }

    /// Keeps all that is written from now on until `finish`. A provisional output does that by itself.
    func hold() {
        guard !isProvisional, held == nil else { return }
        let spool: any Spool = resources.makeSpool()
        held = (spool, resources.threads.behind(spool))
    }

    func write(_ block: Block) throws { try (held?.input ?? output).write(block) }

    /// Passes on what was held.
    func finish() throws {
        try held?.input.finish()
        try held?.spool.replay().copy(to: output)
        try output.finish()
    }
}
