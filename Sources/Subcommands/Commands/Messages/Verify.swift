import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let verify: Self = Command(
        name: "verify",
        summary: "Check a signature",
        details: """
            One good signature is enough: by a named signer, or by any stored key if none is named. The text of a \
            signed message is written only once its signature holds.

            Given x.sig or x.asc where x exists, cypher checks x, and accepts only a detached signature.
            """,
        examples: [
            Example("Check release.tar", "cypher verify release.tar.sig --signer ann@example.org"),
            Example("Check a signed text against a certificate", "cypher verify notice.asc --signer-file ann.asc"),
        ],
        operands: [.input],
        options: [.signature, .signer, .signerFile, .json, .maxDecompressed] + .output,
        section: Section.messages
    ) { arguments, context in
        guard !arguments.has(.json) || arguments.value(.output) != "-" else {
            throw Failure(.incompatibleOptions, "standard output is taken by the JSON", hint: "Name a file with -o.")
        }
        let path: String? = arguments.value(.input)
        let check = try SignatureCheck(
            named: arguments.values(.signer), inFiles: arguments.values(.signerFile), context)
        if let signature = arguments.value(.signature) {
            try context.verify(path, detached: signature, check)
        } else if let path, let signed = signedFile(beside: path), try Path(signed).exists() {
            try context.verify(signed, detached: path, check)
        } else {
            try context.verifyMessage(path, check)
        }
    }
}

/// What a detached signature of this name is over.
private func signedFile(beside path: String) -> String? {
    let stem: Substring = path.dropLast(4)
    let isNamedSo: Bool = [".sig", ".asc"].contains(path.suffix(4).lowercased())
    return isNamedSo && !stem.isEmpty && stem.last != "/" ? String(stem) : nil
}

extension Context {
    fileprivate func verify(_ path: String?, detached signaturePath: String, _ check: SignatureCheck) throws {
        guard !arguments.has(.output) else {
            throw Failure(.incompatibleOptions, "a detached signature has no text to write", hint: "Leave -o out.")
        }
        let signatures: DetachedSignatures = try naming(signaturePath) {
            try DetachedSignatures(reading: files.intake(signaturePath))
        }
        let input: Progress = try files.data(path, label: "Verifying")
        defer { input.stop() }
        if let path, !arguments.has(.signature) { Console.note("checking \(path)") }
        try run(check) { try Message.verify(input, against: signatures, policy: $0, .system) }
    }

    fileprivate func verifyMessage(_ path: String?, _ check: SignatureCheck) throws {
        let input: Progress = try files.data(path, label: "Verifying")
        defer { input.stop() }
        let dropsText: Bool = arguments.has(.json) && !arguments.has(.output)
        let output: CheckedOutput? = dropsText ? nil : CheckedOutput(try output(isPrivate: true))
        let options = ReadingOptions(maxDecompressed: try arguments.bytes(.maxDecompressed))
        do {
            try run(check) {
                try Message.verify(InputReader(reporting: input), to: output, policy: $0, options: options, .system)
            }
        } catch OpenPGPError.unexpected(.detachedSignature, _) {
            throw Failure(
                .missingInput,
                "this is a detached signature, and "
                    + (path.flatMap(signedFile).map { "\($0) is not there" } ?? "the signed file is not named"),
                hint: "Run 'cypher verify FILE --signature SIGFILE'.")
        }
    }

    /// Prints the JSON whatever the verdict.
    private func run(_ check: SignatureCheck, _ operation: (SignaturePolicy) throws -> MessageReport) throws {
        let report: VerificationReport = try check.run(requiringValidSignature: true, operation) {
            if arguments.has(.json) { try Console.output.json($0.json) }
        }
        if !arguments.has(.json) { report.report() }
    }
}

extension Option {
    fileprivate static let signature: Option = .value(
        "signature", short: "s", "SIGFILE", kind: .file, help: "The detached signature over FILE")
}
