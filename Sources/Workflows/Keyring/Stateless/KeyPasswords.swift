import OpenPGP
import Primitives

/// The passwords that may open secret keys which are in no store.
package final class KeyPasswords {
    /// The one that last opened a key comes first, since each try is slow.
    private var passwords: [SecretBytes]

    package init(_ passwords: [SecretBytes]) { self.passwords = passwords }

    /// The key, and the password that opened it if it needed one.
    func unlock(_ packet: SecretKeyPacket) throws -> (key: SecretKey, password: SecretBytes?) {
        guard packet.needsPassword else { return (try packet.unlock(with: nil, .system), nil) }
        for password in passwords {
            do {
                let key: SecretKey = try packet.unlock(with: password, .system)
                passwords = [password] + passwords.filter { $0 != password }
                return (key, password)
            } catch OpenPGPError.wrongKeyPassword {
                continue
            }
        }
        throw StatelessError.locked(packet.publicKey.fingerprint)
    }

    /// The secret keys in `file` that may be the one named, or all for a hidden recipient. No self-signature is
    /// checked: whatever became of a key, it still opens its messages.
    package func decryptionKeys(_ handle: KeyHandle?, in file: KeyFile) -> [Decrypter.Key] {
        file.certificates.flatMap { owner in
            owner.secrets.filter { !$0.isStub && (handle?.matches($0.publicKey.fingerprint) ?? true) }
                .map { packet in Decrypter.Key(packet.publicKey, of: owner.fingerprint) { try self.unlock(packet).key }
                }
        }
    }
}
