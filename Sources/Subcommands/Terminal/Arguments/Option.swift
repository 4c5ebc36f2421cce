/// What a value names, for help and completion.
package enum ValueKind: Sendable, Equatable {
    case text
    /// Text that the command takes as its data. If it is not UTF-8, the data is at fault and not the usage.
    case textData
    case file
    case folder
    /// A stored key.
    case key
    /// One of these words. The parser refuses any other.
    case choice([String])
    /// Any text, most often one of these words.
    case suggested([String])
}

/// A `--name`, with or without a value.
package struct Option: Sendable, Equatable {
    package struct Value: Sendable, Equatable {
        /// The value's name in help: `FILE`.
        let placeholder: String
        package let kind: ValueKind
        package let repeats: Bool
    }

    /// The long name, without its dashes.
    package let name: String
    package let short: Character?
    /// Other long names, which help leaves out.
    package let aliases: [String]
    /// What the option takes, or nil if it is a flag.
    package let value: Value?
    package let help: String

    /// The option that every command takes.
    package static let help: Option = .flag("help", short: "h", help: "Show this help")

    package static func flag(_ name: String, short: Character? = nil, aliases: [String] = [], help: String) -> Option {
        Option(name: name, short: short, aliases: aliases, value: nil, help: help)
    }

    package static func value(
        _ name: String, short: Character? = nil, aliases: [String] = [], _ placeholder: String,
        kind: ValueKind = .text, repeats: Bool = false, help: String
    ) -> Option {
        let value = Value(placeholder: placeholder, kind: kind, repeats: repeats)
        return Option(name: name, short: short, aliases: aliases, value: value, help: help)
    }

    /// The option as it is typed: `--output`.
    package var spelling: String { "--" + name }

    func answers(to longName: String) -> Bool { name == longName || aliases.contains(longName) }
}

/// An argument that is known by its position.
package struct Operand: Sendable, Equatable {
    /// The operand's name in help, which is unique in its command: `FILE`.
    package let name: String
    package let kind: ValueKind
    let isRequired: Bool
    package let repeats: Bool
    package let help: String

    package static func required(_ name: String, kind: ValueKind = .text, help: String) -> Operand {
        Operand(name: name, kind: kind, isRequired: true, repeats: false, help: help)
    }

    package static func optional(_ name: String, kind: ValueKind = .text, help: String) -> Operand {
        Operand(name: name, kind: kind, isRequired: false, repeats: false, help: help)
    }

    /// Declares an operand that may be given any number of times, or not at all.
    package static func many(_ name: String, kind: ValueKind = .text, help: String) -> Operand {
        Operand(name: name, kind: kind, isRequired: false, repeats: true, help: help)
    }

    package static func oneOrMore(_ name: String, kind: ValueKind = .text, help: String) -> Operand {
        Operand(name: name, kind: kind, isRequired: true, repeats: true, help: help)
    }

    /// The operand as a usage line shows it: `[FILE...]`.
    var synopsis: String {
        let text: String = repeats ? name + "..." : name
        return isRequired ? text : "[\(text)]"
    }
}
