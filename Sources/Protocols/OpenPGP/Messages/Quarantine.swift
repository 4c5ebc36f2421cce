import Primitives

/// Stands before the real output, and keeps plaintext from it for as long as that is not authenticated.
package final class Quarantine: Sink {
    private let output: any Sink
    private let isProvisional: Bool
    private let resources: Resources
    private var spool: (any Spool)?

    /// A provisional `output`, such as a file that has no name yet, shows nothing until its owner commits it.
    /// Nothing then needs holding here.
    package init(_ output: any Sink, isProvisional: Bool, _ resources: Resources) {
        self.output = resources.threads.behind(output)
        self.isProvisional = isProvisional
        self.resources = resources
    }

    /// Keeps all that is written from now on until `finish`.
    package func hold() {
        if !isProvisional, spool == nil { spool = resources.makeSpool() }
    }

    package func write(_ block: Block) throws {
        try (spool ?? output).write(block)
    }

    /// Releases what was held. Call it only when every check has passed.
    package func finish() throws {
        try spool?.replay().copy(to: output)
        try output.finish()
    }
}
