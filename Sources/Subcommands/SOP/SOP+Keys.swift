import CommandSupport
import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension SOP {
    /// The draft defines this in 5.2.1.
    static let generateKey: Command<Void> = command(
        "generate-key", "Make a secret key", usage: #""Ann <ann@example.org>" > ann.key"#, operands: [.userIDs],
        options: [.noArmor, .keyPassword, .profile, .signingOnly]
    ) { arguments, call in
        let profile = try profile(in: arguments)
        let userIDs: [UserID] = arguments.values(.userIDs).map(UserID.init).unique
        let password: SecretBytes? = try call.newPasswords(.keyPassword).first
        let key = try NewKey(
            profile, userIDs: userIDs, expires: nil, at: .now, canEncrypt: !arguments.has(.signingOnly))
        try call.write(
            key.certificate.secretPackets(key.secrets, password: password, cost: profile.passwordCost, .system),
            as: .privateKey, of: [key.certificate])
    }

    /// The draft defines this in 5.2.2.
    static let changeKeyPassword: Command<Void> = command(
        "change-key-password", "Set, change or remove the password of secret keys",
        usage: "--new-key-password password.txt < ann.key > locked.key",
        options: [.noArmor, .newKeyPassword, .oldKeyPasswords]
    ) { _, call in
        let new: SecretBytes? = try call.newPasswords(.newKeyPassword).first
        let old = try call.keyPasswords(.oldKeyPasswords)
        do {
            try call.write(
                call.keys().transferableKeys().map {
                    try $0.protected(by: new, cost: Profile.passwordCost(for: $0.certificate.primaryKey), opening: old)
                })
        } catch OpenPGPError.lockedKey(let key) {
            throw OpenPGPError.lockedKey(key).failure(
                .locked, "Name a file that holds its password, with --old-key-password.")
        }
    }

    /// The draft defines this in 5.2.3.
    static let revokeKey: Command<Void> = command(
        "revoke-key", "Write the revoked certificates of secret keys", usage: "< ann.key > revoked.cert",
        options: [.noArmor, .keyPasswords]
    ) { _, call in
        let passwords = try call.keyPasswords()
        try call.publish(
            call.keys().transferableKeys().map { try $0.revoked(passwords, at: .now).withoutLocalCertifications })
    }

    /// The draft defines this in 5.2.4.
    static let extractCert: Command<Void> = command(
        "extract-cert", "Write the certificates of secret keys", usage: "< ann.key > ann.cert", options: [.noArmor]
    ) { _, call in
        let keys: [TransferableKey] = try call.keys().transferableKeys()
        for reason in keys.flatMap(\.omitted) { Console.warning("a subkey is left out: \(reason)") }
        try call.publish(keys.map(\.certificate.withoutLocalCertifications))
    }

    /// The draft defines this in 5.2.5. No update replaces a primary key or advertises more, which is all that two of
    /// the options ask.
    static let updateKey: Command<Void> = command(
        "update-key", "Bring secret keys up to date", usage: "< ann.key > updated.key",
        options: [.noArmor, .signingOnly, .revokeDeprecatedKeys, .noAddedCapabilities, .keyPasswords, .mergeCerts]
    ) { arguments, call in
        let passwords = try call.keyPasswords()
        let others: KeyFile = try call.certificates(arguments.values(.mergeCerts))
        try call.write(
            call.keys().transferableKeys().map {
                try KeyUpdate.apply(
                    to: $0, merging: others, signingOnly: arguments.has(.signingOnly), passwords, at: .now)
            })
    }

    /// The draft defines this in 5.2.6.
    static let mergeCerts: Command<Void> = command(
        "merge-certs", "Add to certificates what other copies of them hold",
        usage: "certified.cert < ann.cert > merged.cert", operands: [.certificateFiles], options: [.noArmor]
    ) { arguments, call in
        let others: KeyFile = try call.certificates(arguments.values(.certificateFiles))
        try call.write(others.merged(into: call.certificates().wholeCertificates()))
    }
}

extension Operand {
    fileprivate static let userIDs: Operand = .many("USERID", kind: .textData, help: "Most often a name and an address")
}

extension Option {
    fileprivate static let keyPassword: Option = .value(
        Option.keyPasswords.name, "PASSWORD", kind: .file, help: "Lock the key with the password in this file")

    fileprivate static let newKeyPassword: Option = .value(
        "new-key-password", "PASSWORD", kind: .file, help: "Lock with the password in this file, and else with none")
    fileprivate static let oldKeyPasswords: Option = .value(
        "old-key-password", "PASSWORD", kind: .file, repeats: true, help: "Unlock with the password in this file")

    fileprivate static let revokeDeprecatedKeys: Option = .flag(
        "revoke-deprecated-keys", help: "Revoke keys that are replaced; cypher replaces none")
    fileprivate static let noAddedCapabilities: Option = .flag(
        "no-added-capabilities", help: "Advertise no new algorithm or feature; cypher never does")
    fileprivate static let mergeCerts: Option = .value(
        "merge-certs", "CERTS", kind: .file, repeats: true, help: "Take in what this file has for the keys")
}
