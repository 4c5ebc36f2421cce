import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let sign: Self = Command(
        name: "sign",
        summary: "Sign a file or a text",
        examples: [
            Example("Sign a release", "cypher sign release.tar -o release.tar.sig"),
            Example("Sign a text that stays readable", "cypher sign --clear notice.txt"),
        ],
        operands: [.input],
        options: [.detached, .clear, .inline, .text, .signingKey] + .openPGPOutput,
        section: Section.messages
    ) { arguments, context in
        let form: Option = try arguments.exclusive(.detached, .clear, .inline) ?? .detached
        try arguments.exclusive(.clear, .binary)
        let input: Progress = try context.files.data(arguments.value(.input), label: "Signing")
        defer { input.stop() }
        let output: OpenPGPOutput =
            form == .clear
            ? try OpenPGPOutput(context.output(isPrivate: false), isArmored: true) : try context.openPGPOutput()
        let signers = Signers(
            try context.signingSecrets(), asText: arguments.has(.text), at: .now, threads: Resources.system.threads)

        var sink: any Sink =
            switch form {
            case .clear: try signers.cleartext(to: output.destination.sink)
            case .inline: try signers.inline(to: output.sink(.message, checksum: signers.needsChecksum))
            default: try signers.detached(to: output.sink(.signature, checksum: signers.needsChecksum))
            }
        // The Literal Data packet then declares UTF-8.
        if form == .inline, arguments.has(.text) { sink = UTF8Check(sink) }
        try input.copy(to: sink)
        try sink.finish()
        try output.commit()
    }
}

extension Option {
    fileprivate static let detached: Option = .flag("detached", short: "b", help: "Write the signature alone (default)")
    fileprivate static let clear: Option = .flag("clear", help: "Write the text, readable, with the signature under it")
    fileprivate static let inline: Option = .flag("inline", help: "Write one message of data and signature")
    fileprivate static let text: Option = .flag("text", short: "t", help: "Sign as text, so that line ends may change")
}
