/// A page for `man`, in roff, made from the declarations that help is made from.
package struct ManualPage {
    package typealias Entry = (term: String, meaning: String)

    package let name: String
    private var lines: [String]

    /// The page of a program lists its commands; that of a command explains all those below it too.
    package init<Context>(_ route: Route<Context>, version: String) {
        name = route.path.joined(separator: "-")
        lines = [".TH \"\(name.uppercased())\" 1 \"\" \"\(version)\" \"User Commands\"", ".nr HY 0", ".nh", ".ad l"]
        let isProgram: Bool = route.path.count == 1
        add("NAME", ["\(name.roff) \\- \(route.command.summary.roff)"])
        add("SYNOPSIS", [".B \(route.synopsis.roff)"])
        add("DESCRIPTION", Self.prose(route.command.summary + ".\n\n" + route.command.details))
        add("ARGUMENTS", list: route.command.operands.map(\.helpEntry))
        add("OPTIONS", list: route.options.map(\.helpEntry))
        if isProgram {
            for (heading, commands) in route.command.sections {
                add(heading.uppercased(), list: commands.map { ("\(name)-\($0.name)(1)", $0.summary) })
            }
        } else {
            add("COMMANDS", route.children.flatMap(Self.explanation))
        }
        if isProgram || route.children.isEmpty { add("EXAMPLES", Self.examples(route.command.examples)) }
        if !isProgram { add("SEE ALSO", [".BR \(route.path.first ?? "") (1)"]) }
    }

    package var text: String { lines.map { $0 + "\n" }.joined() }

    package mutating func add(_ heading: String, list: [Entry]) { add(heading, Self.list(list)) }

    private mutating func add(_ heading: String, _ body: [String]) {
        if !body.isEmpty { lines += [".SH \"\(heading)\""] + body }
    }

    private static func explanation<Context>(_ route: Route<Context>) -> [String] {
        let command: Command<Context> = route.command
        var lines: [String] = [".SS \(route.synopsis.roff)"] + prose(command.summary + ".\n\n" + command.details)
        lines += list(command.operands.map(\.helpEntry) + command.options.map(\.helpEntry))
        return lines + (route.children.isEmpty ? examples(command.examples) : route.children.flatMap(explanation))
    }

    /// As in help, a blank line separates paragraphs, and an indented line stays as it is.
    private static func prose(_ text: String) -> [String] {
        var lines: [String] = []
        var isAfterBlank = false
        for line in text.split(separator: "\n", omittingEmptySubsequences: false) {
            if !line.isEmpty, isAfterBlank { lines.append(".PP") }
            if !line.isEmpty { lines += line.first == " " ? [".EX", line.roff, ".EE"] : [line.roff] }
            isAfterBlank = line.isEmpty
        }
        return lines
    }

    private static func list(_ entries: [Entry]) -> [String] {
        entries.flatMap { [".TP", "\\fB\($0.term.drop { $0 == " " }.roff)\\fR", $0.meaning.roff] }
    }

    private static func examples(_ examples: [Example]) -> [String] {
        examples.flatMap { example -> [String] in
            let lines: [String] = example.line.split(separator: "\n").map(\.roff)
            return [".PP", example.purpose.roff + ":", ".RS 4", ".EX"] + lines + [".EE", ".RE"]
        }
    }
}

extension StringProtocol {
    /// The text with everything escaped that roff would act on or typeset, so that commands can be copied.
    fileprivate var roff: String {
        let escaped: [String] = unicodeScalars.map { scalar in
            switch scalar {
            case "\\": "\\e"
            case "-": "\\-"
            case "'": "\\(aq"
            case "\"": "\\(dq"
            case "`": "\\(ga"
            case "~": "\\(ti"
            case "^": "\\(ha"
            case _ where scalar.isASCII: String(scalar)
            default: "\\[u\(String(0x10000 + scalar.value, radix: 16, uppercase: true).dropFirst())]"
            }
        }
        return (first == "." ? "\\&" : "") + escaped.joined()
    }
}
