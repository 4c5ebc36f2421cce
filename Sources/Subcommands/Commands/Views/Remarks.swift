import Terminal

// What a command says on standard error beside its work. Notes and warnings are escaped here.

extension Console {
    package static func note(_ text: String) { error.note(error.style.dim("note:") + " " + text.escapedForDisplay) }
    package static func warning(_ text: String) {
        error.note(error.style.yellow("warning:") + " " + text.escapedForDisplay)
    }

    /// Tells the user on standard error what to run next, and why.
    static func nextSteps(_ steps: [(purpose: String, command: String)]) {
        try? error.lines(Table(steps.map { [$0.purpose, error.style.cyan($0.command)] }).lines(indent: 2))
    }
}
