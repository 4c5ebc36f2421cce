import Platform
import Primitives
import Terminal

/// A program that asks for a secret in a dialog, on a display or on a terminal (pinentry's manual, chapter 3). It is
/// started for one question, and its failures all have the status `locked`.
package struct Pinentry: Sendable {
    /// The codes of libgpg-error for a timeout, for Cancel and for a closed window.
    private static let cancellations: [UInt16] = [62, 99, 198]

    let program: String
    /// The terminal that the calling program has named.
    let ttyName: String?

    static var hasDisplay: Bool { firstVariable(of: "DISPLAY", "WAYLAND_DISPLAY") != nil }

    func secret(_ question: DisplayText, label: DisplayText, problem: DisplayText?) throws -> SecretBytes {
        let texts: [(command: String, text: DisplayText?)] = [
            ("SETTITLE", "cypher"), ("SETDESC", question), ("SETPROMPT", "\(label):"), ("SETERROR", problem),
        ]
        let reply: AssuanClient.Reply
        do {
            reply = try Prompt.withoutStatusLine {
                let client = try AssuanClient(starting: program)
                // Pinentries differ in what they know, and one that refuses an option or a text can still ask.
                for case (let name, let value?) in options { _ = try client.request("OPTION", "\(name)=\(value)") }
                for case (let command, let text?) in texts { _ = try client.request(command, text.string) }
                return try client.request("GETPIN")
            }
        } catch {
            throw failure("\(error)")
        }
        switch reply {
        case .ok(let secret): return secret
        case .error(let code, _) where Self.cancellations.contains(code):
            throw Failure(.locked, "the pinentry's dialog was cancelled", hint: "Run the command again.")
        case .error(_, let description): throw failure("it reports '\(description)'")
        }
    }

    /// What a pinentry needs in order to draw on a terminal, since its own standard streams are pipes.
    /// `GPG_TTY` comes last, as a process can inherit it from a terminal where a shell is reading by now.
    private var options: [(name: String, value: String?)] {
        [
            ("ttyname", ttyName ?? (Prompt() != nil ? "/dev/tty" : Self.firstVariable(of: "GPG_TTY"))),
            ("ttytype", Self.firstVariable(of: "TERM")),
            // cypher takes every terminal for UTF-8. In the user's locale, which may be C or not be installed,
            // pinentry-curses would refuse to show a name with an accent.
            ("lc-ctype", "C.UTF-8"),
            ("lc-messages", Self.firstVariable(of: "LC_ALL", "LC_MESSAGES", "LANG")),
        ]
    }

    private func failure(_ reason: String) -> Failure {
        Failure(
            .locked, "cannot ask through \(program): \(reason)",
            hint: "Set CYPHER_PINENTRY to a pinentry that is installed and has a display or a terminal.")
    }

    private static func firstVariable(of names: String...) -> String? {
        names.compactMap(ThisProcess.keyword(inVariable:)).first
    }
}
