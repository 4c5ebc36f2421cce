/// A command line that cannot be followed.
package struct UsageError: Error, Equatable, CustomStringConvertible {
    package enum Reason: Sendable, Equatable {
        case unknownCommand(String, suggestion: String?)
        /// The option with its dashes, and without any value that was joined to it.
        case unknownOption(String, suggestion: String?)
        /// A command that only groups others was given alone.
        case missingCommand(choices: [String])
        /// What is missing: `KEY`, `a value for --output`.
        case missingArgument(String)
        case unexpectedOperand(String)
        /// A flag was given a value.
        case unexpectedValue(option: String)
        case badValue(String, for: String, expected: String)
        case notUTF8(String, for: String, kind: ValueKind)
        case repeatedOption(String)
        case incompatibleOptions([String])
    }

    package let reason: Reason
    /// The names of the command whose help applies, starting with the program's.
    package let path: [String]

    /// The command or option that was probably meant.
    package var suggestion: String? {
        switch reason {
        case .unknownCommand(_, let suggestion), .unknownOption(_, let suggestion): suggestion
        default: nil
        }
    }

    package var description: String {
        switch reason {
        case .unknownCommand(let name, _): "unknown command '\(name.escapedForDisplay)'"
        case .unknownOption(let name, _): "unknown option '\(name.escapedForDisplay)'"
        case .missingCommand(let choices): "missing a command: \(choices.listed(with: "or"))"
        case .missingArgument(let name): "missing \(name)"
        case .unexpectedOperand(let word): "unexpected argument '\(word.escapedForDisplay)'"
        case .unexpectedValue(let option): "\(option) takes no value"
        case .badValue(let text, let name, let expected): "\(name) takes \(expected), not '\(text.escapedForDisplay)'"
        case .notUTF8(let text, let name, _): "cannot use \(name) '\(text.escapedForDisplay)': it is not UTF-8"
        case .repeatedOption(let name): "\(name) can be given only once"
        case .incompatibleOptions(let names): "\(names.listed(with: "and")) cannot be used together"
        }
    }
}
