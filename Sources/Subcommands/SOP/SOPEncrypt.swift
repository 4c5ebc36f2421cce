import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension SOP {
    /// 5.4.3.
    static let encrypt: Command<Void> = command(
        "encrypt", "Encrypt to certificates or passwords", usage: "ann.cert < notes.txt > notes.asc",
        operands: [.recipientFiles],
        options: [.signAs, .noArmor, .messagePasswords, .signWith, .keyPasswords, .profile, .sessionKeyOut, .purpose]
    ) { arguments, call in
        let names: [String] = arguments.values(.recipientFiles)
        guard !names.isEmpty || arguments.has(.messagePasswords) else {
            throw arguments.error(.missingArgument("CERTS or --with-password"))
        }
        let profile: Profile = try profile(in: arguments)
        let isText: Bool = arguments.value(.signAs) == "text"
        let use: KeyFlags =
            switch arguments.value(.purpose) {
            case "storage": .encryptStorage
            case "communications": .encryptCommunications
            default: .encrypt
            }
        let keyOutput: SideOutput? = try call.sideOutput(.sessionKeyOut, isPrivate: true)
        let passwords: [SecretBytes] = try call.newPasswords(.messagePasswords)
        let file: KeyFile = names.isEmpty ? KeyFile() : try call.certificates(names)
        let certificates: [Certificate] = names.isEmpty ? [] : try file.recipientCertificates()
        let revocations = KnownRevocations(in: file, verified: certificates)
        let recipients: [Recipient] = try certificates.map {
            try revocations.recipient($0, for: use, at: .now, store: nil)
        }
        for certificate in certificates { certificate.warnOfUncheckedRevocations() }
        let signers: Signers = try call.signers(arguments.values(.signWith), asText: isText)

        let encrypter = try Encrypter(
            to: recipients, passwords: passwords.isEmpty ? nil : profile.passwords(passwords), .system)
        try call.transform(isText: isText) { output in
            try encrypter.message(
                signedBy: signers, to: call.armored(.message, checksum: !encrypter.format.isVersion2, to: output))
        }
        try keyOutput?.write(SessionKey(cipher: encrypter.cipher, key: encrypter.sessionKey.key).text.block)
    }
}

extension Operand {
    fileprivate static let recipientFiles: Operand = .many("CERTS", kind: .file, help: "The recipients' certificates")
}

extension Option {
    fileprivate static let signWith: Option = .value(
        "sign-with", "KEYS", kind: .file, repeats: true, help: "Sign with each key in this file")
    fileprivate static let purpose: Option = .value(
        "for", "USE", kind: .choice(["storage", "communications", "any"]), help: "Use only subkeys meant for this")
}
