import Terminal

extension SOP {
    /// 5.4.6.
    static let inlineVerify: Command<Void> = command(
        "inline-verify", "Check a signed message, and write its data", usage: "ann.cert < signed.asc",
        operands: [.certificateFiles], options: [.notBefore, .notAfter, .verificationsOut]
    ) { arguments, call in
        let output: SideOutput? = try call.sideOutput(.verificationsOut)
        let rule = try VerificationRule(call, signers: arguments.values(.certificateFiles))
        let (report, data) = try call.readMessage()
        let verifications: Verifications = try rule.judge(report.signatures)
        try output?.write(text: verifications.text)
        try verifications.requireValid()
        try data.finish()
    }
}
