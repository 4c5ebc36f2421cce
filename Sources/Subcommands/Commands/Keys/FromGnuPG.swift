import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Context {
    /// Every public and secret key of a GnuPG home. Each password is asked for once, and serves both programs.
    func keysFromGnuPG(homes: [String]) throws -> KeyFile {
        guard homes.count <= 1 else { throw arguments.error(.unexpectedOperand(homes[1])) }
        let gnupg = try GnuPGHome(folder: homes.first)
        let certificates: KeyFile = try gnupg.certificates()
        var keys: KeyFile =
            try gnupg.oldSecretKeyring.map(oldSecretKeys)
            ?? gnupg.forExport { try secretKeys(of: certificates, in: $0) }
        keys.append(certificates)
        return keys
    }

    private func secretKeys(of certificates: KeyFile, in gnupg: GnuPGHome) throws -> KeyFile {
        var keys = KeyFile()
        for fingerprint in try gnupg.secretKeys() {
            // One that cannot be read is named when its certificate is skipped.
            guard let certificate = try certificates.verified(holding: .fingerprint(fingerprint)).first else {
                continue
            }
            let exported: Block =
                try gnupg.secretKey(fingerprint, password: SecretBytes([UInt8]()))
                ?? passwords.open(certificate) { try gnupg.secretKey(fingerprint, password: $0) }
            // A key that is wholly on a card exports as nothing.
            if !exported.isEmpty { try keys.read(InputReader(MemorySource(exported))) }
        }
        return keys
    }

    /// GnuPG made the file whether or not it had a secret key.
    private func oldSecretKeys(_ path: Path) throws -> KeyFile {
        var keys = KeyFile()
        do {
            try keys.read(files.intake(path.text))
        } catch InputError.empty {
            return KeyFile()
        }
        return keys
    }
}
