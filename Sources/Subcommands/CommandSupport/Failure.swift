import Terminal

/// An error as the user gets it: one line with the cause, and a hint with the next step.
package struct Failure: Error {
    package static let declined: Failure = Failure(.other, "stopped, and nothing was changed")

    package var status: ExitStatus
    package var cause: String
    /// What there is to choose from, a line each.
    package var choices: [String]
    package var hint: String?

    package init(_ status: ExitStatus, _ cause: String, choices: [String] = [], hint: String? = nil) {
        self.status = status
        self.cause = cause
        self.choices = choices
        self.hint = hint
    }

    package init(_ error: any Error) {
        self = error as? Failure ?? (error as? any Explained)?.failure ?? Failure(.other, "\(error)")
    }

    /// Writes the failure to standard error.
    package func report() {
        let style: Style = Console.error.style
        var lines: [DisplayText] = ["\(style.red("error:")) \(cause)"]
        lines += choices.map { "  \($0)" }
        if let hint { lines.append("\(style.cyan("hint:")) \(hint)") }
        try? Console.error.lines(lines)
    }
}

/// An error of a lower layer, which says what went wrong. What to do about it is added in this folder.
package protocol Explained: Error {
    var failure: Failure { get }
}

extension Explained {
    package func failure(_ status: ExitStatus, choices: [String] = [], _ hint: String?) -> Failure {
        Failure(status, "\(self)", choices: choices, hint: hint)
    }
}
