import OpenPGP
import Primitives
import Profiles
import Terminal

extension SOP {
    /// 5.2.2.
    static let changeKeyPassword: Command<Void> = command(
        "change-key-password", "Set, change or remove the password of secret keys",
        usage: "--new-key-password password.txt < ann.key > locked.key",
        options: [.noArmor, .newKeyPassword, .oldKeyPasswords]
    ) { _, call in
        let new: SecretBytes? = try call.newPasswords(.newKeyPassword).first
        let old: KeyPasswords = try call.keyPasswords(.oldKeyPasswords)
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
}

extension Option {
    fileprivate static let newKeyPassword: Option = .value(
        "new-key-password", "PASSWORD", kind: .file, help: "Lock with the password in this file, and else with none")
    fileprivate static let oldKeyPasswords: Option = .value(
        "old-key-password", "PASSWORD", kind: .file, repeats: true, help: "Unlock with the password in this file")
}
