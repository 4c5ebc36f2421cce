import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

extension SOP {
    /// The draft defines this in 5.4.3.
    static let encrypt: Command<Void> = command(
        "encrypt", "Encrypt to certificates or passwords", usage: "ann.cert < notes.txt > notes.asc",
        operands: [.recipientFiles],
        options: [.signAs, .noArmor, .messagePasswords, .signWith, .keyPasswords, .profile, .sessionKeyOut, .purpose]
    ) { arguments, call in
        let names: [String] = arguments.values(.recipientFiles)
        guard !names.isEmpty || arguments.has(.messagePasswords) else {
            throw arguments.error(.missingArgument("CERTS or --with-password"))
        }
        let profile = try profile(in: arguments)

        let use: KeyFlags =
            switch arguments.value(.purpose) {
            case "storage": .encryptStorage
            case "communications": .encryptCommunications
            default: .encrypt
            }
        let keyOutput: SideOutput? = try call.sideOutput(.sessionKeyOut, isPrivate: true)
        let passwords: [SecretBytes] = try call.newPasswords(.messagePasswords)
        let file: KeyFile = try call.certificates(names)
        let certificates: [Certificate] = names.isEmpty ? [] : try file.recipientCertificates()
        let revocations = KnownRevocations(in: file, verified: certificates)
        let recipients: [Recipient] = try certificates.map {
            try revocations.recipient($0, for: use, at: .now, store: nil)
        }
        for certificate in certificates { certificate.warnOfUncheckedRevocations() }
        recipients.noteIfPartlyPostQuantum()
        let signers: [any PrivateKey] = try call.signers(arguments.values(.signWith))
        let report: EncryptionReport = try Message.encrypt(
            call.input(), to: call.output().sink, for: recipients,
            passwords: passwords.isEmpty ? nil : profile.passwords(passwords), signedBy: signers, as: call.format,
            armor: call.isArmored, .system)
        try keyOutput?.write(report.sessionKey.text.block)
    }

    /// The draft defines this in 5.4.4.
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

        let options: ReadingOptions = .sop { report in
            try reportOutput?.write(text: rule.verifications(in: report))
            if let decryption = report.decryption { try keyOutput?.write(decryption.sessionKey.text.block) }
        }
        let keys = try call.decryptionKeys()
        try Message.decrypt(
            call.reader(), to: CheckedOutput(), keys: keys,
            policy: rule.policy(requiringValidSignature: false), options: options, .system)
    }
}

extension Operand {
    fileprivate static let recipientFiles: Operand = .many("CERTS", kind: .file, help: "The recipients' certificates")

    fileprivate static let decryptionKeys: Operand = .many("KEYS", kind: .file, help: "Files of secret keys")
}

extension Option {
    fileprivate static let signWith: Option = .value(
        "sign-with", "KEYS", kind: .file, repeats: true, help: "Sign with each key in this file")
    fileprivate static let purpose: Option = .value(
        "for", "USE", kind: .choice(["storage", "communications", "any"]), help: "Use only subkeys meant for this")

    fileprivate static let sessionKeys: Option = .value(
        "with-session-key", "SESSIONKEY", kind: .file, repeats: true, help: "Try the session key in this file")
    fileprivate static let verifyWith: Option = .value(
        "verify-with", "CERTS", kind: .file, repeats: true, help: "Accept signatures by the certificates in this file")
    fileprivate static let verifyNotBefore: Option = .value("verify-not-before", "DATE", help: Option.notBefore.help)
    fileprivate static let verifyNotAfter: Option = .value("verify-not-after", "DATE", help: Option.notAfter.help)
    fileprivate static let verifyOut: Option = .value(
        "verify-out", "VERIFICATIONS", kind: .file, help: "The old name of --verifications-out")
}

extension SOPCall {
    fileprivate func decryptionKeys() throws -> DecryptionKeys {
        let keys: KeyFile = try keys(arguments.values(.decryptionKeys))
        let keyPasswords = try keyPasswords()
        var all = DecryptionKeys()
        all.keys = { keys.decryptionKeys($0, keyPasswords) }
        all.passwords = try passwords(.messagePasswords)
        all.sessionKeys = try arguments.values(.sessionKeys).map { name in
            guard let key = SessionKey(text: try Indirect.secret(name)) else {
                throw Failure(
                    .badData, "\(name) holds no session key",
                    hint: "One is a cipher's number, a colon and the key in hexadecimal.")
            }
            return key
        }
        return all
    }
}

extension ReadingOptions {
    /// Data is written byte for byte. `checked` writes the side outputs, before any data that is held is released.
    static func sop(checked: @escaping (MessageReport) throws -> Void) -> ReadingOptions {
        ReadingOptions(restoresLineEnds: false) { if case .checked(let report) = $0 { try checked(report) } }
    }
}

// A session key as `9:FCA4…`: its cipher's number, and the key in hexadecimal.

extension SessionKey {
    /// Takes digits in either case, and white space at the end.
    init?(text: SecretBytes) {
        guard let colon = text.block.position(of: UInt8(ascii: ":")), colon <= 3,
            let id = UInt8(String(decoding: text.block.prefix(colon), as: UTF8.self))
        else { return nil }
        guard let key = SecretBytes(hexDigits: text.dropFirst(colon + 1).withoutTrailingWhitespace), !key.isEmpty else {
            return nil
        }
        self.init(cipher: SymmetricAlgorithm(id), key: key)
    }

    /// The key as text, with a line end. It must name its cipher.
    var text: SecretBytes {
        SecretBytes(joining: [Array("\(cipher?.id ?? 0):".utf8), key.hexDigits, Array("\n".utf8)])
    }
}
