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
        let form: SignatureForm =
            switch try arguments.exclusive(.detached, .clear, .inline) {
            case .clear?: .cleartext
            case .inline?: .inline
            default: .detached
            }
        try arguments.exclusive(.clear, .binary)
        let input: Progress = try context.files.data(arguments.value(.input), label: "Signing")
        defer { input.stop() }
        let output: OpenPGPOutput =
            form == .cleartext
            ? try OpenPGPOutput(context.output(isPrivate: false), isArmored: true) : try context.openPGPOutput()
        try Message.sign(
            input, to: output.destination.sink, in: form, with: context.signingSecrets(),
            as: arguments.has(.text) ? .text : .binary, armor: output.isArmored, .system)
        try output.commit()
    }
}

extension Option {
    fileprivate static let detached: Option = .flag("detached", short: "b", help: "Write the signature alone (default)")
    fileprivate static let clear: Option = .flag("clear", help: "Write the text, readable, with the signature under it")
    fileprivate static let inline: Option = .flag("inline", help: "Write one message of data and signature")
    fileprivate static let text: Option = .flag("text", short: "t", help: "Sign as text, so that line ends may change")
}

extension Context {
    /// The keys of `--key`, or else the default one.
    func signingKeys() throws -> [StoredKey] {
        let named: [StoredKey] = try arguments.values(.signingKey).map(keyring().ownKey).unique(by: \.fingerprint)
        return named.isEmpty ? [try keyring().defaultKey(at: .now)] : named
    }

    func signingSecrets() throws -> [any PrivateKey] {
        let keys: [StoredKey] = try signingKeys()
        let secrets: [any PrivateKey] = try keyring().signingKeys(of: keys, at: .now)
        for (key, secret) in zip(keys, secrets) {
            key.warnIfExpiring([secret.publicKey], at: .now)
            key.certificate.warnOfDoubts()
        }
        return secrets
    }
}
