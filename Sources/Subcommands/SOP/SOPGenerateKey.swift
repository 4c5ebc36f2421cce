import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

extension SOP {
    /// 5.2.1.
    static let generateKey: Command<Void> = command(
        "generate-key", "Make a secret key", usage: #""Ann <ann@example.org>" > ann.key"#, operands: [.userIDs],
        options: [.noArmor, .keyPassword, .profile, .signingOnly]
    ) { arguments, call in
        let profile: Profile = try profile(in: arguments)
        let userIDs: [UserID] = userIDs(arguments.values(.userIDs))
        let password: SecretBytes? = try call.newPasswords(.keyPassword).first
        let key = try NewKey(
            profile, userIDs: userIDs, expires: nil, at: .now, canEncrypt: !arguments.has(.signingOnly))
        try call.write(
            key.certificate.secretPackets(key.secrets, password: password, cost: profile.passwordCost, .system),
            as: .privateKey, of: [key.certificate])
    }

    static func userIDs(_ texts: [String]) -> [UserID] { texts.map(UserID.init).unique }
}

extension Operand {
    fileprivate static let userIDs: Operand = .many("USERID", help: "Most often a name and an address")
}

extension Option {
    fileprivate static let keyPassword: Option = .value(
        Option.keyPasswords.name, "PASSWORD", kind: .file, help: "Lock the key with the password in this file")
}
