import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

// Exporting and deleting.

extension Call {
    /// Writes the keys that the operands name, or all. As in gpg, finding none is no failure.
    func export() throws {
        let isSecret: Bool = !options.has(.export)
        let names: [KeyName] = options.operands.map(KeyName.init)
        let found: [StoredKey] = try (names.isEmpty ? keyrings.all() : names.flatMap(keyrings.find)).unique(
            by: \.fingerprint)
        let chosen: [StoredKey] = try found.filter { $0.hasSecrets || !isSecret }.map {
            isSecret ? try withChosenSecrets($0, names) : $0
        }
        let keys: [StoredKey] = chosen.filter { $0.isExportable || !isSecret }
        if isSecret, keys.isEmpty { try chosen.first?.checkExportable() }
        for secret in chosen.flatMap(\.secretsInTPM) where isSecret {
            reporter.log("WARNING: \(HardwareError.staysInTPM(secret))")
        }
        guard !keys.isEmpty else {
            reporter.log("WARNING: nothing exported")
            return try reporter.status("EXPORT_RES", found.count, 0, 0)
        }
        let output = try OpenPGPOutput(
            output(isBinary: !options.has(.armor), isPrivate: isSecret), isArmored: options.has(.armor))
        let packets: [Packet] =
            try isSecret ? secretPackets(of: keys, names) : keys.flatMap { try self.packets(of: $0, names) }
        try output.write(packets, as: isSecret ? .privateKey : .publicKey, of: keys.map(\.certificate))
        try output.commit(durably: isSecret)
        if isSecret, !output.destination.discards { try? keyrings.keyring().markBackedUp(keys) }
        for key in keys { try reporter.status("EXPORTED", key.fingerprint) }
        try reporter.status("EXPORT_RES", found.count, isSecret ? keys.count : 0, keys.count)
    }

    func exportSSHKey() throws {
        let name = KeyName(try operands(1...1, "USER-ID")[0])
        let key: StoredKey = try keyrings.keyToTrust(name)
        let only: Fingerprint? = exactKeys(of: key, [name])?.first?.fingerprint
        let line: String = try keyrings.keyring().sshKey(of: key, only: only).identity.line
        let output: Output = try output(isBinary: false)
        try output.sink.write(text: line + "\n")
        try output.sink.finish()
        try output.commit()
    }

    /// Returns the keys and subkeys of `key` that are named with `!`, if there are any.
    private func exactKeys(of key: StoredKey, _ names: [KeyName]) -> [PublicKey]? {
        let named: [PublicKey] = names.compactMap(\.onlyKey).flatMap(key.certificate.matchingKeys)
        return named.isEmpty ? nil : named
    }

    private func withChosenSecrets(_ key: StoredKey, _ names: [KeyName]) throws -> StoredKey {
        let exact: [PublicKey]? = exactKeys(of: key, names)
        guard !options.has(.exportSecretSubkeys) else { return try key.withSecrets(ofSubkeys: exact) }
        return exact.map { key.withSecrets(of: [key.certificate.primaryKey] + $0) } ?? key
    }

    private func packets(of key: StoredKey, _ names: [KeyName]) throws -> [Packet] {
        let isMinimal: Bool = ["export-minimal", "export-clean"].contains { options.lists($0, in: .exportOptions) }
        var certificate: Certificate =
            isMinimal ? key.certificate.minimal(at: .now) : try keyrings.wholeCertificate(of: key)
        if let exact = exactKeys(of: key, names)?.map(\.fingerprint) {
            certificate = certificate.filtered { !$0.isSubkey || $0.key.map { exact.contains($0.fingerprint) } == true }
        }
        return certificate.withoutLocalCertifications.portablePackets(at: .now, keeping: key.hasSecret)
    }

    /// As in gpg, a secret goes out as it is protected: under its own password, or under none from a store without a
    /// passphrase. From any other store it gets a password.
    private func secretPackets(of keys: [StoredKey], _ names: [KeyName]) throws -> [Packet] {
        let keyring: Keyring = try keyrings.keyring()
        var chosen: SecretBytes?
        if keys.contains(where: { $0.lockedSecrets.isEmpty && !$0.sealedSecrets.isEmpty }),
            try keyring.session.store()?.mode?.needsPassphrase == true
        {
            _ = try keyring.session.authenticate(to: "export a secret key")
            chosen = try questions.newPassword(for: "the exported key")
            guard chosen?.isEmpty == false else { throw Failure(.locked, "the exported key needs a password") }
        }
        return try keys.flatMap { key in
            let password: SecretBytes? = try keyring.password(ofLocked: key) ?? chosen
            return try keyring.exportSecret(key, in: packets(of: key, names), password: password)
        }
    }

    func deleteKeys() throws {
        var isWhole = true
        for name in try operands(1..., "NAME...").map(KeyName.init) {
            do {
                try delete(name)
            } catch {
                let status: ExitStatus = Failure(error).status
                let problem: Int? = [.missingInput: 1, .incompatibleOptions: 2, .ambiguous: 3][status]
                reporter.log(error, about: "\(name.text): delete key failed")
                try problem.map { try reporter.status("DELETE_PROBLEM", $0) }
                    ?? reporter.status("FAILURE", "delete", ErrorCode(error).rawValue)
                isWhole = false
            }
        }
        if !isWhole { throw Reported() }
    }

    private func delete(_ name: KeyName) throws {
        let key: StoredKey = try keyrings.soleKey(name)
        let keepsCertificate: Bool = options.has(.deleteSecretKeys)
        if options.has(.deleteKeys), key.hasSecrets, keyrings.writableFile == nil {
            throw Failure(
                .incompatibleOptions, "there is a secret key", hint: "Use --delete-secret-keys to delete it first.")
        }
        guard key.hasSecrets || !keepsCertificate else { throw Failure(.missingInput, "No secret key") }
        let deletesSecrets: Bool = key.hasSecrets && !options.has(.deleteKeys)
        if let only = name.onlyKey {
            guard keepsCertificate, only.matches(key.fingerprint) else {
                throw Failure(
                    .other, "cypher deletes no subkey by itself", hint: "'cypher revoke KEY --subkey FPR' ends one.")
            }
            _ = try keyrings.keyring().deletePrimarySecret(of: key) {
                try confirmDeletion(of: key, name, isSecret: true)
            }
            return
        }
        // A key that would still be listed afterwards must not be reported as deleted.
        let file: Path? = keepsCertificate ? nil : keyrings.writableFile
        guard try keepsCertificate || file != nil || !keyrings.isInFile(key.fingerprint) else { throw Self.onlyRead }
        try confirmDeletion(of: key, name, isSecret: deletesSecrets)
        if deletesSecrets { try keyrings.keyring().deleteSecrets(of: key) }
        guard !keepsCertificate else { return }
        if let file {
            return try KeyringFile(file).change { stored, _ in
                guard stored.contains(where: { $0.fingerprint == key.fingerprint }) else { throw Self.onlyRead }
                return stored.filter { $0.fingerprint != key.fingerprint }
            }
        }
        guard let row = try keyrings.keyring().read({ try $0.key(key.fingerprint) }) else { return }
        guard !row.hasSecrets else { throw KeyringError.changedMeanwhile(key.fingerprint) }
        try keyrings.keyring().delete(row)
    }

    private static var onlyRead: Failure { Failure(.other, "the key is in a keyring file that is only read") }

    /// In batch mode a certificate takes its fingerprint or `--yes`, and a secret takes both.
    private func confirmDeletion(of key: StoredKey, _ name: KeyName, isSecret: Bool) throws {
        let isByFingerprint: Bool = name.handle == .fingerprint(key.fingerprint)
        if options.has(.batch), !questions.hasCommands {
            guard isSecret ? isByFingerprint && options.has(.yes) : isByFingerprint || options.has(.yes) else {
                throw Failure(
                    .missingArgument, "can't do this in batch mode", hint: "Pass --yes and the whole fingerprint.")
            }
            return
        }
        if options.has(.yes), isByFingerprint || !isSecret { return }
        let loss: String = isSecret ? " secret key\(key.isIrreplaceable ? ", which has no backup," : "")" : " key"
        let question: DisplayText = "Delete the\(loss) \(key.fingerprint) of \(key.certificate.name)?"
        guard try questions.confirm(isSecret ? "delete_key.secret.okay" : "delete_key.okay", question) else {
            throw Failure.declined
        }
    }
}
