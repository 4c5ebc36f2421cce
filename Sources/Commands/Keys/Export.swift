import Keyring
import OpenPGP
import Primitives
import Terminal

extension Command<Context> {
    static let export: Self = Command(
        name: "export",
        summary: "Write out a certificate, a secret key or a revocation",
        details: """
            A certificate is the public part of a key, and safe to share. A secret key is always protected with a \
            password. Exporting the revocation revokes nothing yet, and needs no passphrase.
            """,
        examples: [
            Example("Share your certificate", "cypher export ann@example.org -o ann.asc"),
            Example("Back your key up", "cypher export ann@example.org --secret -o ann-secret.asc"),
        ],
        operands: [.keys],
        options: [.secret, .revocation, .qr, .passwordFile] + .openPGPOutput,
        section: Section.keys
    ) { arguments, context in
        let part: Option? = try arguments.exclusive(.secret, .revocation, .qr)
        guard part == .secret || !arguments.has(.passwordFile) else {
            throw Failure(.incompatibleOptions, "only a secret key takes a password", hint: "Add --secret.")
        }
        guard part != .qr else { return try context.exportCode(of: arguments.values(.keys)) }
        let keyring: Keyring = try context.keyring()
        let keys: [StoredKey] = try arguments.values(.keys).map(part == nil ? keyring.key : keyring.ownKey)
            .unique(by: \.fingerprint)
        let output: OpenPGPOutput = try context.openPGPOutput(isPrivate: part != nil)

        let packets: [Packet]
        switch part {
        case .secret?:
            _ = try keyring.authenticate(to: "export a secret key")
            let password: SecretBytes = try context.passwords.one(for: "the exported key")
            packets = try keys.flatMap { try keyring.exportSecret($0, password: password) }
        case .revocation?: packets = try keys.flatMap { try $0.revocationCertificate() }
        default: packets = try keys.flatMap { try keyring.wholeCertificate(of: $0).packets }
        }
        try output.write(packets, as: part == .secret ? .privateKey : .publicKey, of: keys.map(\.certificate))
        try output.commit(durably: part != nil)

        if part == .secret { context.noteBackup(of: keys) }
        if part == .revocation {
            Console.note("whoever imports this revokes the key for good. Keep it somewhere safe.")
        }
    }
}

extension Context {
    /// The copy is good even where the store cannot be written to.
    func noteBackup(of keys: [StoredKey]) {
        do {
            try keyring().markBackedUp(keys)
        } catch {
            Console.note("the store could not note this backup: \(error)")
        }
    }
}

extension Operand {
    fileprivate static let keys: Operand = .oneOrMore("KEY", kind: .key, help: Operand.key.help)
}

extension Option {
    fileprivate static let secret: Option = .flag("secret", help: "Export the secret key, under a password")
    fileprivate static let qr: Option = .flag("qr", help: "Show the certificate as a QR code; with -o, as a PNG image")
    fileprivate static let revocation: Option = .flag("revocation", help: "Export the stored revocation certificate")
}
