import Platform
import Primitives

/// The options and operands of a command line, looked up by their declarations.
package struct Arguments: Sendable {
    /// The command's names, starting with the program's.
    package internal(set) var path: [String] = []
    /// The values of each option, by its name. A flag has none.
    var options: [String: [String]] = [:]
    var operands: [String: [String]] = [:]

    /// Makes an empty command line.
    package init() {}

    package func has(_ option: Option) -> Bool { options[option.name] != nil }
    package func value(_ option: Option) -> String? { values(option).last }
    package func values(_ option: Option) -> [String] { options[option.name] ?? [] }

    package func value(_ operand: Operand) -> String? { values(operand).first }
    package func values(_ operand: Operand) -> [String] { operands[operand.name] ?? [] }

    package func required(_ option: Option) throws(UsageError) -> String {
        guard let value = value(option) else { throw error(.missingArgument(option.spelling)) }
        return value
    }

    package func required(_ operand: Operand) throws(UsageError) -> String {
        guard let value = value(operand) else { throw error(.missingArgument(operand.name)) }
        return value
    }

    /// Returns the value as `convert` reads it. `expected` tells the user what it takes: "a size such as 10M".
    package func value<Value>(
        _ option: Option, expected: String, as convert: (String) -> Value?
    ) throws(UsageError) -> Value? {
        guard let text = value(option) else { return nil }
        return try accept(convert(text), text, for: option.spelling, expected: expected)
    }

    package func required<Value>(
        _ operand: Operand, expected: String, as convert: (String) -> Value?
    ) throws(UsageError) -> Value {
        let text: String = try required(operand)
        return try accept(convert(text), text, for: operand.name, expected: expected)
    }

    /// Returns the case that the option's value names.
    package func choice<Choice: CaseIterable & RawRepresentable<String>>(
        _ option: Option, as _: Choice.Type = Choice.self
    ) throws(UsageError) -> Choice? {
        try value(option, expected: Choice.allCases.map(\.rawValue).listed(with: "or"), as: Choice.init)
    }

    package func choice<Choice: CaseIterable & RawRepresentable<String>>(
        _ operand: Operand, as _: Choice.Type = Choice.self
    ) throws(UsageError) -> Choice {
        try required(operand, expected: Choice.allCases.map(\.rawValue).listed(with: "or"), as: Choice.init)
    }

    /// Returns the one of `candidates` that was given, if any, and throws if several were.
    @discardableResult
    package func exclusive(_ candidates: Option...) throws(UsageError) -> Option? {
        let given: [Option] = candidates.filter(has)
        guard given.count <= 1 else { throw error(.incompatibleOptions(given.map(\.spelling))) }
        return given.first
    }

    /// Returns the words that give these options again, as far as they were given.
    package func words(for options: [Option]) -> [String] {
        options.filter(has).flatMap { option in
            option.value == nil ? [option.spelling] : values(option).flatMap { [option.spelling, $0] }
        }
    }

    /// Throws if a value of an operand that the parser does not check was not UTF-8.
    package func checkEncoding(of text: String, for operand: Operand) throws(UsageError) {
        guard Self.isUnaltered(text) else { throw error(.notUTF8(text, for: operand.name, kind: operand.kind)) }
    }

    /// Every value and operand comes through here, so that no command uses one that was altered on the way in.
    static func isUnaltered(_ text: String) -> Bool { !text.unicodeScalars.contains("\u{FFFD}") || areAllUTF8 }

    private static let areAllUTF8: Bool = ThisProcess.areArgumentsUTF8

    /// Returns the error for a mistake that the command itself has found in these arguments.
    package func error(_ reason: UsageError.Reason) -> UsageError { UsageError(reason: reason, path: path) }

    private func accept<Value>(
        _ value: Value?, _ text: String, for name: String, expected: String
    ) throws(UsageError) -> Value {
        guard let value else { throw error(.badValue(text, for: name, expected: expected)) }
        return value
    }

    /// A size, in bytes.
    package func bytes(_ option: Option) throws(UsageError) -> Int? {
        try value(option, expected: "a size such as 500M or 2G", as: Quantity.bytes)
    }
}

extension ValueKind {
    /// Returns the kind of value that `Arguments.choice` reads as a case of this enumeration.
    package static func cases<Choice: CaseIterable & RawRepresentable<String>>(of _: Choice.Type) -> ValueKind {
        .choice(Choice.allCases.map(\.rawValue))
    }
}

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
