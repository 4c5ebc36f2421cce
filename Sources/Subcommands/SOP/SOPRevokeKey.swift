import OpenPGP
import Platform
import Primitives
import Terminal

extension SOP {
    /// 5.2.3.
    static let revokeKey: Command<Void> = command(
        "revoke-key", "Write the revoked certificates of secret keys", usage: "< ann.key > revoked.cert",
        options: [.noArmor, .keyPasswords]
    ) { _, call in
        let passwords: KeyPasswords = try call.keyPasswords()
        try call.publish(
            call.keys().transferableKeys().map { try $0.revoked(passwords, at: .now).withoutLocalCertifications })
    }
}
