import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let decrypt: Self = Command(
        name: "decrypt",
        summary: "Decrypt a message, and check its signatures",
        details: """
            No plaintext is written before it is authenticated. Signatures are reported, and change the exit status \
            only when a signer is named: then nothing is written unless that signature holds.
            """,
        examples: [
            Example("Read a message", "cypher decrypt letter.asc"),
            Example("Accept it only from Bob", "cypher decrypt letter.asc --signer bob@example.org -o letter.txt"),
        ],
        operands: [.input],
        options: [.passwordFile, .signer, .signerFile, .maxDecompressed] + .output,
        section: Section.messages
    ) { arguments, context in
        let input: Progress = try context.files.data(arguments.value(.input), label: "Decrypting")
        defer { input.stop() }
        let output = CheckedOutput(try context.output(isPrivate: true))
        let check = try SignatureCheck(
            named: arguments.values(.signer), inFiles: arguments.values(.signerFile), context)
        var keys: DecryptionKeys = try context.passwords.decryptionKeys()
        keys.keys = { try context.optionalKeyring()?.decryptionKeys($0) ?? [] }
        let options = ReadingOptions(maxDecompressed: try arguments.bytes(.maxDecompressed))
        let report: VerificationReport = try check.run(requiringValidSignature: check.namesSigners) {
            try Message.decrypt(
                InputReader(reporting: input), to: output, keys: keys, policy: $0, options: options, .system)
        }

        let decryption: DecryptionResult? = report.message.decryption
        let own: StoredKey? = decryption?.recipient.flatMap { try? context.keyring().key($0.description) }
        decryption?.warnOfWeakness(for: own)
        report.report()
        own?.warnIfExpiring(at: .now)
    }
}

extension DecryptionResult {
    /// Warns of a cipher or a key that RFC 9580 advises against (12.2 and 12.4).
    fileprivate func warnOfWeakness(for recipient: StoredKey?) {
        if let cipher = sessionKey.cipher {
            let preferences: Preferences? = try? recipient?.certificate.validated(at: .now).preferences
            if cipher.isOutdated {
                Console.warning("the message was encrypted with \(cipher), which is outdated")
            } else if preferences?.allows(cipher) == false {
                Console.warning("the message was encrypted with \(cipher), which your key does not ask for")
            }
        }
        if let key, key.isTooShort || key.isElGamal {
            Console.warning("the message was encrypted to \(key.algorithmName), which is no longer safe to use")
        }
    }
}
