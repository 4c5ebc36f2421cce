import CommandSupport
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

            Signatures by others that would make GnuPG 2.2 or rpm refuse the certificate are left out, unless you pass \
            --all-signatures.
            """,
        examples: [
            Example("Share your certificate", "cypher export ann@example.org -o ann.asc"),
            Example("Back your key up", "cypher export ann@example.org --secret -o ann-secret.asc"),
        ],
        operands: [.keys],
        options: [.secret, .revocation, .qr, .allSignatures, .passwordFile] + .openPGPOutput,
        section: Section.keys
    ) { arguments, context in
        let part: Option? = try arguments.exclusive(.secret, .revocation, .qr)
        guard part == .secret || !arguments.has(.passwordFile) else {
            throw Failure(.incompatibleOptions, "only a secret key takes a password", hint: "Add --secret.")
        }
        guard part != .qr else { return try context.exportCode(of: arguments.values(.keys)) }
        let keyring: Keyring = try context.keyring()
        let keys: [StoredKey] = try arguments.values(.keys).map(part == nil ? context.keyToExport : keyring.ownKey)
            .unique(by: \.fingerprint)
        let output: OpenPGPOutput = try context.openPGPOutput(isPrivate: part != nil)

        func certificate(of key: StoredKey) throws -> [Packet] {
            let whole: Certificate = try keyring.wholeCertificate(of: key)
            return arguments.has(.allSignatures)
                ? whole.packets : whole.packetsToPublish { part == .secret && key.hasSecret($0) }
        }
        let packets: [Packet]
        switch part {
        case .secret?:
            _ = try keyring.session.authenticate(to: "export a secret key")
            let password: SecretBytes = try context.passwords.one(for: "the exported key")
            packets = try keys.flatMap { try keyring.exportSecret($0, in: certificate(of: $0), password: password) }
        case .revocation?: packets = try keys.flatMap { try $0.revocationCertificate() }
        default: packets = try keys.flatMap(certificate)
        }
        try output.write(packets, as: part == .secret ? .privateKey : .publicKey, of: keys.map(\.certificate))
        try output.commit(durably: part != nil)

        if part == .secret { context.noteBackup(of: keys, to: output.destination) }
        for key in keys
        where part == nil && key.isOwn && key.spareRevocation != nil && key.certificate.needsRenewalForRPM {
            Console.note("rpm refuses \(key.fingerprint) until 'cypher expire' has renewed it once")
        }
        if part == .revocation {
            Console.note("whoever imports this revokes the key for good. Keep it somewhere safe.")
        }
    }
}

extension Context {
    /// The copy is good even where the store cannot be written to.
    func noteBackup(of keys: [StoredKey], to output: Output) {
        guard !output.discards else { return Console.warning("\(output.name) keeps nothing, so this is no backup") }
        do {
            try keyring().markBackedUp(keys)
        } catch {
            Console.note("the store could not note this backup: \(error)")
        }
    }
}

extension Certificate {
    /// The packets that other programs can read. The user hears of signatures by others that are left out.
    func packetsToPublish(keeping isWanted: (PublicKey) -> Bool = { _ in false }) -> [Packet] {
        let portable: [Packet] = portablePackets(at: .now, keeping: isWanted)
        let written: Set<[UInt8]> = Set(portable.map(\.identity))
        let omitted: Int = components.flatMap(\.foreignPackets).count {
            $0.type == .signature && !written.contains($0.identity)
        }
        if omitted > 0 {
            Console.note(
                "left out \(omitted.counting("signature")) by others that GnuPG 2.2 or rpm would refuse. "
                    + "'cypher export \(fingerprint) --all-signatures' writes them too.")
        }
        return portable
    }
}

extension Operand {
    fileprivate static let keys: Operand = .oneOrMore("KEY", kind: .key, help: Operand.key.help)
}

extension Option {
    fileprivate static let secret: Option = .flag("secret", help: "Export the secret key, under a password")
    fileprivate static let allSignatures: Option = .flag("all-signatures", help: "Leave out no signature by others")
    fileprivate static let qr: Option = .flag("qr", help: "Show the certificate as a QR code; with -o, as a PNG image")
    fileprivate static let revocation: Option = .flag("revocation", help: "Export the stored revocation certificate")
}
