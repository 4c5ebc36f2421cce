import CommandSupport
import OpenPGP
import Primitives
import Terminal

extension SOP {
    /// 5.4.4.
    static let decrypt: Command<Void> = command(
        "decrypt", "Decrypt a message", usage: "ann.key < notes.asc", operands: [.decryptionKeys],
        options: [
            .sessionKeyOut, .sessionKeys, .messagePasswords, .keyPasswords,
            .verificationsOut, .verifyWith, .verifyNotBefore, .verifyNotAfter, .verifyOut,
        ]
    ) { arguments, call in
        guard arguments.has(.sessionKeys) || arguments.has(.messagePasswords) || arguments.value(.decryptionKeys) != nil
        else { throw arguments.error(.missingArgument("KEYS, --with-password or --with-session-key")) }
        let reportOption: Option? = try arguments.exclusive(.verificationsOut, .verifyOut)
        if reportOption == .verifyOut { Console.warning("--verify-out is now called --verifications-out") }
        guard arguments.has(.verifyWith) == (reportOption != nil) else {
            throw Failure(
                .incompleteVerification, "--verify-with and --verifications-out need each other",
                hint: "Give both, or neither.")
        }
        let keyOutput: SideOutput? = try call.sideOutput(.sessionKeyOut, isPrivate: true)
        let reportOutput: SideOutput? = try reportOption.flatMap { try call.sideOutput($0) }
        let rule = try VerificationRule(
            call, signers: arguments.values(.verifyWith), from: .verifyNotBefore, until: .verifyNotAfter)

        let (report, plaintext) = try call.readMessage(with: call.decrypter())
        try reportOutput?.write(text: rule.judge(report.signatures, opening: report.opening).text)
        if let opening = report.opening { try keyOutput?.write(opening.sessionKey.text.block) }
        try plaintext.finish()
    }
}

extension SOPCall {
    /// Reads the message on standard input. Its data reaches standard output, byte for byte, when the caller finishes
    /// it; only the authenticated chunks of an encrypted message may go ahead.
    func readMessage(with decrypter: Decrypter? = nil) throws -> (report: Incoming.Report, data: Quarantine) {
        let data: Quarantine = try output().quarantine()
        if decrypter == nil { data.hold() }
        var incoming = Incoming(decrypter: decrypter, .system)
        incoming.restoresLineEnds = false
        return (try incoming.read(intake(), into: data), data)
    }

    fileprivate func decrypter() throws -> Decrypter {
        let keys: KeyFile = try keys(arguments.values(.decryptionKeys))
        let keyPasswords: KeyPasswords = try keyPasswords()
        var decrypter = Decrypter()
        decrypter.keys = { keyPasswords.decryptionKeys($0, in: keys) }
        decrypter.passwords = try passwords(.messagePasswords)
        decrypter.sessionKeys = try arguments.values(.sessionKeys).map { name in
            guard let key = SessionKey(text: try Indirect.secret(name)) else {
                throw Failure(
                    .badData, "\(name) holds no session key",
                    hint: "One is a cipher's number, a colon and the key in hexadecimal.")
            }
            return key
        }
        return decrypter
    }
}

extension Operand {
    fileprivate static let decryptionKeys: Operand = .many("KEYS", kind: .file, help: "Files of secret keys")
}

extension Option {
    fileprivate static let sessionKeys: Option = .value(
        "with-session-key", "SESSIONKEY", kind: .file, repeats: true, help: "Try the session key in this file")
    fileprivate static let verifyWith: Option = .value(
        "verify-with", "CERTS", kind: .file, repeats: true, help: "Accept signatures by the certificates in this file")
    fileprivate static let verifyNotBefore: Option = .value("verify-not-before", "DATE", help: Option.notBefore.help)
    fileprivate static let verifyNotAfter: Option = .value("verify-not-after", "DATE", help: Option.notAfter.help)
    fileprivate static let verifyOut: Option = .value(
        "verify-out", "VERIFICATIONS", kind: .file, help: "The old name of --verifications-out")
}
