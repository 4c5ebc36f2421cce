import CommandSupport
import Keyring
import OpenPGP
import Platform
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
        guard part != .qr else { return try exportQRCode(of: arguments.values(.keys), context) }
        let keyring = try context.keyring()
        let keys: [StoredKey] = try arguments.values(.keys).map(part == nil ? keyring.keyToExport : keyring.ownKey)
            .unique(by: \.fingerprint)
        let output = try context.openPGPOutput(isPrivate: part != nil)

        func certificate(of key: StoredKey) throws -> [Packet] {
            let whole: Certificate = try keyring.wholeCertificate(of: key)
            return arguments.has(.allSignatures)
                ? whole.packets : whole.packetsToPublish { part == .secret && key.hasSecret($0) }
        }
        let packets: [Packet]
        switch part {
        case .secret?:
            _ = try context.session().authenticate(to: "export a secret key")
            let password: SecretBytes = try context.passwords.one(for: "the exported key")
            packets = try keys.flatMap { try keyring.exportSecret($0, in: certificate(of: $0), password: password) }
        case .revocation?: packets = try keys.flatMap { try $0.revocationCertificate() }
        default: packets = try keys.flatMap(certificate)
        }
        try output.write(packets, as: part == .secret ? .privateKey : .publicKey, of: keys.map(\.certificate))
        try output.commit(durably: part != nil)

        if part == .secret { keyring.noteBackup(of: keys, to: output.destination) }
        for key in keys
        where part == nil && key.isOwn && key.spareRevocation != nil && key.certificate.needsRenewalForRPM {
            Console.note("rpm refuses \(key.fingerprint) until 'cypher expire' has renewed it once")
        }
        if part == .revocation {
            Console.note("whoever imports this revokes the key for good. Keep it somewhere safe.")
        }
    }
}

private func exportQRCode(of queries: [String], _ context: Context) throws {
    guard let query = queries.first, queries.count == 1 else {
        throw Failure(.incompatibleOptions, "a QR code holds one key", hint: "Make one for each.")
    }
    let key = try context.keyring().keyToExport(query)
    let code = try QRCode(ImportLink.text(for: key.certificate, at: .now))
    if context.arguments.has(.output) {
        let image = try context.output(isPrivate: false)
        try image.sink.write(bytes: code.png())
        try image.sink.finish()
        try image.commit()
    } else {
        try Console.output.lines(code.lines(Console.output.style))
        if File.standardOutput.isTerminal, code.width > Console.output.width {
            Console.warning("the code needs \(code.width) columns. Widen the window, or pass -o FILE.png.")
        }
    }
    Console.error.note("\(key.name)\n\(key.fingerprint.grouped)")
}

extension Keyring {
    /// Returns the stored key whose certificate is to be handed on. A subkey that can sign may be someone else's
    /// primary key, and another certificate must never be written in its place.
    fileprivate func keyToExport(_ query: String) throws -> StoredKey {
        let holder = try key(orEncryptionSubkey: query)
        guard holder.certificate.keys(namedBy: query).contains(where: \.algorithm.canSign) else {
            holder.noteIfOnlyListing(query)
            return holder
        }
        let revocation = try KnownRevocations().hardRevocation(ofSubkey: query, of: holder.certificate, store: self)
        guard revocation == nil, holder.isNamed(by: query) else { throw KeyringError.onlyListed(query, by: [holder]) }
        return holder
    }

    /// Marks `keys` as backed up. It throws nothing, since the copy is good even where the store cannot be written to.
    func noteBackup(of keys: [StoredKey], to output: Output) {
        guard !output.discards else { return Console.warning("\(output.name) keeps nothing, so this is no backup") }
        do {
            try markBackedUp(keys)
        } catch {
            Console.note("the store could not note this backup: \(error)")
        }
    }
}

extension Certificate {
    /// Returns the keys, primary or not, whose fingerprint or key ID is `query`.
    fileprivate func keys(namedBy query: String) -> [PublicKey] {
        guard let handle = KeyHandle(parsing: query) else { return [] }
        return matchingKeys(handle)
    }

    /// Returns the packets that other programs can read, and tells the user of signatures by others that are left out.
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
