import Primitives
import Terminal

/// A small program to parse command lines for. Its context collects what ran.
enum Sample {
    enum Mode: String, CaseIterable { case standard, high }

    static let home = Option.value("home", "DIR", kind: .folder, help: "Keep everything here")
    static let output = Option.value("output", short: "o", "FILE", kind: .file, help: "Write to this file")
    static let recipient = Option.value(
        "recipient", short: "r", aliases: ["to"], "KEY", repeats: true, help: "For whom")
    static let sign = Option.flag(
        "sign", short: "s", help: "Sign the message too, so that its readers know who wrote it")
    static let armor = Option.flag("armor", short: "a", help: "Write text")
    static let file = Operand.optional("FILE", kind: .file, help: "What to encrypt")
    static let mode = Operand.required("MODE", kind: .cases(of: Mode.self), help: "The new mode")
    static let sources = Operand.oneOrMore("SOURCE", help: "From")
    static let target = Operand.required("TARGET", help: "To")

    static let encrypt = Command<Locked<[String]>>(
        name: "encrypt", aliases: ["seal"], summary: "Encrypt a file",
        details: "Reads a\nfile.\n\n    kept  as is", examples: [Example("For Ann", "tool encrypt -r ann")],
        operands: [file], options: [output, recipient, sign, armor], section: "Messages"
    ) { arguments, log in log.withLock { $0 += arguments.path } }

    static let root = Command<Locked<[String]>>(
        name: "tool", summary: "A tool", globalOptions: [home],
        subcommands: [
            encrypt,
            Command(
                name: "store", summary: "The store",
                subcommands: [Command(name: "mode", summary: "Change it", operands: [mode]) { _, _ in }]),
            Command(name: "copy", summary: "Copy", operands: [sources, target], isHidden: true) { _, _ in },
        ])

    static func parse(_ line: String) throws -> Invocation<Locked<[String]>> {
        try root.parse(line.split(separator: " ").map(String.init))
    }
}
