import OpenPGP
import Terminal

extension SOP {
    /// 5.2.6.
    static let mergeCerts: Command<Void> = command(
        "merge-certs", "Add to certificates what other copies of them hold",
        usage: "certified.cert < ann.cert > merged.cert", operands: [.certificateFiles], options: [.noArmor]
    ) { arguments, call in
        let others: KeyFile = try call.certificates(arguments.values(.certificateFiles))
        try call.write(others.merged(into: call.certificates().wholeCertificates()))
    }
}
