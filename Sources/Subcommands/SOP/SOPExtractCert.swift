import CommandSupport
import OpenPGP
import Terminal

extension SOP {
    /// 5.2.4.
    static let extractCert: Command<Void> = command(
        "extract-cert", "Write the certificates of secret keys", usage: "< ann.key > ann.cert", options: [.noArmor]
    ) { _, call in
        let keys: [TransferableKey] = try call.keys().transferableKeys()
        for reason in keys.flatMap(\.omitted) { Console.warning("a subkey is left out: \(reason)") }
        try call.publish(keys.map(\.certificate.withoutLocalCertifications))
    }
}
