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
        let output: Output = try context.output(isPrivate: true)
        let check = try SignatureCheck(context)
        var incoming = Incoming(decrypter: try context.passwords.decrypter(), .system)
        incoming.decrypter?.keys = { try context.optionalKeyring()?.decryptionKeys($0) ?? [] }
        incoming.maxDecompressed = try arguments.bytes(.maxDecompressed)

        let plaintext: Quarantine = output.quarantine()
        if check.namesSigners { plaintext.hold() }
        let report: Incoming.Report = try incoming.read(InputReader(reporting: input), into: plaintext)
        let findings: Findings = try check.judge(report.signatures, opening: report.opening)
        if check.namesSigners { try findings.requireValid() }
        try plaintext.finish()
        try output.commit()

        let own: StoredKey? = report.opening?.recipient.flatMap { try? context.keyring().key($0.description) }
        report.opening?.warnOfWeakness(for: own)
        findings.report()
        own?.warnIfExpiring(at: .now)
    }
}

extension Decrypter.Opening {
    /// RFC 9580, 12.2 and 12.4.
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
