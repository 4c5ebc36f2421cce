import Keyring
import OpenPGP
import Primitives
import Terminal

extension Context {
    /// Every public and secret key of a GnuPG home. Each password is asked for once, and serves both programs.
    func keysFromGnuPG(homes: [String]) throws -> KeyFile {
        guard homes.count <= 1 else { throw arguments.error(.unexpectedOperand(homes[1])) }
        let gnupg: GnuPGHome = try GnuPGHome(folder: homes.first)
        let certificates: KeyFile = try gnupg.certificates()
        var keys: KeyFile = KeyFile()
        for fingerprint in try gnupg.secretKeys() {
            // One that cannot be read is named when its certificate is skipped.
            guard let certificate = certificates.verified(holding: .fingerprint(fingerprint)).first else { continue }
            let exported: Block =
                try gnupg.secretKey(fingerprint, password: SecretBytes([UInt8]()))
                ?? passwords.open(certificate) { try gnupg.secretKey(fingerprint, password: $0) }
            // A key that is wholly on a card exports as nothing.
            if !exported.isEmpty { try keys.read(Intake(MemorySource(exported))) }
        }
        keys.append(certificates)
        return keys
    }
}

extension GnuPGHome.Refusal: Explained {
    var failure: Failure { failure(.other, "Export the keys with gpg yourself, and import that file.") }
}
