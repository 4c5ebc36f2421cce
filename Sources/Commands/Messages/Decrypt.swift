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
        let check: SignatureCheck = try SignatureCheck(context)
        var incoming: Incoming = Incoming(decrypter: try context.passwords.decrypter())
        incoming.decrypter?.keys = { try context.optionalKeyring()?.decryptionKeys($0) ?? [] }
        incoming.maxDecompressed = try arguments.bytes(.maxDecompressed)

        let plaintext: Quarantine = output.quarantine()
        if check.namesSigners { plaintext.hold() }
        let report: Incoming.Report = try incoming.read(Intake(reporting: input), into: plaintext)
        let findings: Findings = try check.judge(report.signatures, opening: report.opening)
        if check.namesSigners { try findings.demandGood() }
        try plaintext.finish()
        try output.commit()

        if let cipher = report.opening?.sessionKey.cipher, cipher.isOutdated {
            Console.warning("the message was encrypted with \(cipher), which is outdated")
        }
        findings.report()
        if let own = report.opening?.recipient { try? context.keyring().key(own.description).warnIfExpiring(at: .now) }
    }
}
