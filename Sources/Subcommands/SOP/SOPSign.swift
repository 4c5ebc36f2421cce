import OpenPGP
import Primitives
import Terminal

extension SOP {
    /// 5.4.1.
    static let sign: Command<Void> = command(
        "sign", "Make detached signatures", usage: "ann.key < notes.txt > notes.txt.asc", operands: [.keyFiles],
        options: [.noArmor, .micalgOut, .keyPasswords, .signAs]
    ) { arguments, call in
        let isText: Bool = arguments.value(.signAs) == "text"
        let micalg: SideOutput? = try call.sideOutput(.micalgOut)
        let signers: Signers = try call.signers(arguments.values(.keyFiles), asText: isText)
        try call.transform(isText: isText) { output in
            let armored: any Sink = call.armored(.signature, checksum: signers.needsChecksum, to: output)
            let signer: any Sink = try signers.detached(to: armored)
            return micalg == nil ? signer : MIMETextCheck(signer)
        }
        try micalg?.write(text: "pgp-" + Signers.hashAlgorithm.textName.lowercased())
    }
}

extension Option {
    fileprivate static let micalgOut: Option = .value(
        "micalg-out", "MICALG", kind: .file, help: "Write the name of the hash, as PGP/MIME wants it, to this file")
}
