import Primitives

/// A line such as `/kick Bob`.
struct SlashCommand {
    /// As `/help` shows it: `kick NAME`.
    let usage: String
    let help: String
    /// Whether something goes undelivered if it fails.
    let sends: Bool
    /// Takes what follows the name.
    let run: (String) throws -> Void

    init(_ usage: String, _ help: String, sends: Bool = false, run: @escaping (String) throws -> Void) {
        (self.usage, self.help, self.sends, self.run) = (usage, help, sends, run)
    }

    var name: Substring { usage.prefix { $0 != " " } }

    /// The same command, which objects instead of running.
    func refusing(_ reason: String) -> SlashCommand {
        SlashCommand(usage, help, sends: sends) { _ in throw Objection(reason) }
    }
}

/// A command that cannot be carried out. The conversation goes on.
struct Objection: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

/// What a line of input is meant as.
enum Intent {
    case say(Block)
    case command(SlashCommand, argument: String)
    case unknown(String)

    /// A typed line that begins with a slash is a command, and `//` stands for one slash. Piped text often begins
    /// with slashes, so there this holds only before the name of a command.
    init(_ line: Block, commands: [SlashCommand], isTyped: Bool) {
        let slashes: Int = line.prefix(2).prefix { $0 == UInt8(ascii: "/") }.count
        guard slashes > 0 else {
            self = .say(line)
            return
        }
        let words: Block = line.dropFirst(slashes)
        let name: Block = words.prefix(words.position(of: 0x20) ?? words.count)
        let command: SlashCommand? = commands.first { $0.name.utf8.elementsEqual(name) }
        if slashes == 2 {
            self = .say(line.dropFirst(isTyped || command != nil ? 1 : 0))
        } else if let command {
            guard
                var argument = String(validating: words.dropFirst(name.count), as: UTF8.self)?.drop(while: { $0 == " " }
                )
            else {
                self = .command(command.refusing("what follows /\(command.name) is not UTF-8"), argument: "")
                return
            }
            while argument.last == " " { argument.removeLast() }
            self = .command(command, argument: String(argument))
        } else {
            self = isTyped ? .unknown(String(decoding: name, as: UTF8.self)) : .say(line)
        }
    }
}
