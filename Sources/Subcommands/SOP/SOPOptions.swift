import Primitives
import Terminal

// The options and operands that several subcommands take.

extension Option {
    static let debug: Option = .flag("debug", help: "Report repairs to the input, and signatures that do not hold")
    static let noArmor: Option = .flag("no-armor", help: "Write binary")
    static let keyPasswords: Option = .value(
        "with-key-password", "PASSWORD", kind: .file, repeats: true, help: "Unlock keys with the password in this file")
    static let messagePasswords: Option = .value(
        "with-password", "PASSWORD", kind: .file, repeats: true, help: "A file with a password of the message")
    static let signAs: Option = .value(
        "as", "FORM", kind: .choice(["binary", "text"]), help: "Treat the data as binary (default) or as UTF-8 text")
    static let signingOnly: Option = .flag("signing-only", help: "Make no subkey for encryption")
    static let sessionKeyOut: Option = .value(
        "session-key-out", "SESSIONKEY", kind: .file, help: "Write the session key to this file")
    static let verificationsOut: Option = .value(
        "verifications-out", "VERIFICATIONS", kind: .file, help: "Write a line for each good signature to this file")
    static let notBefore: Option = .value("not-before", "DATE", help: "Ignore older signatures")
    static let notAfter: Option = .value("not-after", "DATE", help: "Ignore newer signatures (default: now)")
}

extension Operand {
    static let keyFiles: Operand = .oneOrMore("KEYS", kind: .file, help: "Files of secret keys")
    static let certificateFiles: Operand = .oneOrMore("CERTS", kind: .file, help: "Files of certificates")
}

extension Arguments {
    /// A DATE (6.1). Nil where it is absent or `now`; `-` is `open`, where the option has such a value.
    func date(_ option: Option, open: Time? = nil) throws -> Time? {
        guard value(option) != "now" else { return nil }
        return try value(option, expected: "a time such as 2027-03-01T14:05:09Z, or now") {
            $0 == "-" ? open : Time(iso8601: $0)
        }
    }
}
