import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension SOP {
    /// 5.2.5. No update replaces a primary key or advertises more, which is all that two of the options ask.
    static let updateKey: Command<Void> = command(
        "update-key", "Bring secret keys up to date", usage: "< ann.key > updated.key",
        options: [.noArmor, .signingOnly, .revokeDeprecatedKeys, .noAddedCapabilities, .keyPasswords, .mergeCerts]
    ) { arguments, call in
        let passwords: KeyPasswords = try call.keyPasswords()
        let others: KeyFile = try call.certificates(arguments.values(.mergeCerts))
        try call.write(
            call.keys().transferableKeys().map {
                try KeyUpdate.apply(
                    to: $0, merging: others, signingOnly: arguments.has(.signingOnly), passwords, at: .now)
            })
    }
}

extension Option {
    fileprivate static let revokeDeprecatedKeys: Option = .flag(
        "revoke-deprecated-keys", help: "Revoke keys that are replaced; cypher replaces none")
    fileprivate static let noAddedCapabilities: Option = .flag(
        "no-added-capabilities", help: "Advertise no new algorithm or feature; cypher never does")
    fileprivate static let mergeCerts: Option = .value(
        "merge-certs", "CERTS", kind: .file, repeats: true, help: "Take in what this file has for the keys")
}
