import CommandSupport
import OpenPGP
import Primitives
import Terminal

extension SOP {
    /// 5.4.5.
    static let inlineDetach: Command<Void> = command(
        "inline-detach", "Split a signed message into data and signatures, checking nothing",
        usage: "--signatures-out notes.sig < signed.asc > notes.txt", options: [.noArmor, .signaturesOut]
    ) { arguments, call in
        let output: SideOutput = try Indirect.output(arguments.required(.signaturesOut))
        let (report, data) = try call.readMessage()
        guard !report.signatures.isEmpty else {
            throw Failure(.badData, "the message is not signed", hint: "Ask the sender to sign it.")
        }
        let signatures: [Packet] = report.signatures.map(\.packet)
        let encoded = MemorySink()
        let sink: any Sink = call.armored(.signature, checksum: signatures.contains { $0.body.first != 6 }, to: encoded)
        try sink.write(signatures.encoded)
        try sink.finish()
        try output.write(encoded.contents)
        try data.finish()
    }
}

extension Option {
    fileprivate static let signaturesOut: Option = .value(
        "signatures-out", "SIGNATURES", kind: .file, help: "Write the signatures to this file")
}
