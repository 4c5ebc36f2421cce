import OpenPGP
import Platform
import Primitives
import Terminal

extension SOP {
    /// 5.4.2.
    static let verify: Command<Void> = command(
        "verify", "Check detached signatures", usage: "notes.txt.asc ann.cert < notes.txt",
        operands: [.signatures, .certificateFiles], options: [.notBefore, .notAfter]
    ) { arguments, call in
        let rule = try VerificationRule(call, signers: arguments.values(.certificateFiles))
        let signatures = try DetachedSignatures(
            reading: call.intake(arguments.required(.signatures)))
        let verifications: Verifications = try rule.judge(
            signatures.over(FileSource(.standardInput), threads: Resources.system.threads))
        try verifications.requireValid()
        try File.standardOutput.write(Array(verifications.text.utf8))
    }
}

extension Operand {
    fileprivate static let signatures: Operand = .required("SIGNATURES", kind: .file, help: "The file of signatures")
}
