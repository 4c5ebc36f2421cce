import Keyring
import Terminal

extension Command<Context> {
    static let config: Self = Command(
        name: "config",
        summary: "Show and change settings",
        details: Table(Preference.all.map { ["\($0.name)", "\($0.meaning)"] }).lines(indent: 2).joined(separator: "\n")
            .string,
        examples: configSet.examples,
        subcommands: [.configList, .configGet, .configSet, .configUnset],
        section: Section.store
    )

    private static let configList: Self = Command(
        name: "list",
        summary: "Show every setting",
        examples: [Example("See them all", "cypher config list")],
        options: [.json]
    ) { arguments, context in
        let values: [(String, String?)] = try Preference.all.map { ($0.name, try $0.value(in: context.keyring())) }
        if arguments.has(.json) { return try Console.output.json(.object(values.map { ($0, JSON($1)) })) }
        let unset = Console.output.style.dim("(not set)")
        try Console.output.lines(Table(values.map { [DisplayText($0), $1.map { DisplayText($0) } ?? unset] }).lines())
    }

    private static let configGet: Self = Command(
        name: "get",
        summary: "Print one setting, or nothing if it has no value",
        examples: [Example("Which key signs?", "cypher config get default-key")],
        operands: [.name]
    ) { arguments, context in
        if let value = try arguments.preference().value(in: context.keyring()) {
            try Console.output.line(DisplayText(value))
        }
    }

    private static let configSet: Self = Command(
        name: "set",
        summary: "Change a setting",
        examples: [Example("Be able to read what you send", "cypher config set encrypt-to-self on")],
        operands: [.name, .value]
    ) { arguments, context in
        let preference: Preference = try arguments.preference()
        let keyring: Keyring = try context.keyring()
        let text: String = try arguments.required(.value, expected: preference.expected, as: preference.read)
        try preference.save(
            preference.setting == .defaultKey ? keyring.ownKey(text).fingerprint.description : text, in: keyring)
    }

    private static let configUnset: Self = Command(
        name: "unset",
        summary: "Put a setting back to its default",
        examples: [Example("Contact no keyserver", "cypher config unset keyserver")],
        operands: [.name]
    ) { arguments, context in
        if try context.keyring().session.store() != nil { try arguments.preference().save(nil, in: context.keyring()) }
    }
}

extension Arguments {
    fileprivate func preference() throws -> Preference {
        try required(.name, expected: "the name of a setting") { name in Preference.all.first { $0.name == name } }
    }
}

extension Operand {
    fileprivate static let name: Operand = .required(
        "NAME", kind: .choice(Preference.all.map(\.name)), help: "The setting")
    fileprivate static let value: Operand = .required("VALUE", help: "Its new value")
}
