import OpenPGP
import Terminal

extension SOP {
    /// 5.4.7.
    static let inlineSign: Command<Void> = command(
        "inline-sign", "Make a signed message", usage: "--as clearsigned ann.key < notes.txt > signed.asc",
        operands: [.keyFiles], options: [.noArmor, .keyPasswords, .inlineForm]
    ) { arguments, call in
        let form: String = arguments.value(.inlineForm) ?? "binary"
        guard form != "clearsigned" || !arguments.has(.noArmor) else {
            throw arguments.error(.incompatibleOptions(["--as=clearsigned", "--no-armor"]))
        }
        let signers: Signers = try call.signers(arguments.values(.keyFiles), asText: form != "binary")
        try call.transform(isText: form != "binary") { output in
            form == "clearsigned"
                ? try signers.cleartext(to: output)
                : try signers.inline(to: call.armored(.message, checksum: signers.needsChecksum, to: output))
        }
    }
}

extension Option {
    fileprivate static let inlineForm: Option = .value(
        "as", "FORM", kind: .choice(["binary", "text", "clearsigned"]),
        help: "Sign as binary (default), as UTF-8 text, or as text that stays readable")
}
