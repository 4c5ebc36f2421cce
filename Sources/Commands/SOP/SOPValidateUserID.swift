import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension SOP {
    /// 5.3.2.
    static let validateUserID: Command<Context> = command(
        "validate-userid", "Check that an authority vouches for a user ID",
        usage: "--addr-spec-only bob@example.org ann.cert < certified.cert",
        operands: [.validatedUserID, .certificateFiles], options: [.addrSpecOnly, .validateAt]
    ) { arguments, call in
        let text: String = try arguments.required(.validatedUserID)
        let wanted: [UserID] = try userIDs([text])
        let date: Time? = try arguments.date(.validateAt)
        let authorities: [Certificate] = try call.certificates(arguments.values(.certificateFiles)).verified(
            holding: nil)
        let matches: (UserID) -> Bool =
            arguments.has(.addrSpecOnly) ? { $0.address == text.lowercased() } : { wanted.contains($0) }

        for certificate in try call.certificates().wholeCertificates()
        where !certificate.hasUserID(where: matches, certifiedBy: authorities, at: date ?? .now) {
            throw Failure(
                .noMatchingUserID, "no authority vouches for '\(text)' on \(certificate.fingerprint)",
                hint: "The certificate must be current, and carry a certification by one of them.")
        }
    }
}

extension Operand {
    fileprivate static let validatedUserID: Operand = .required("USERID", help: "The whole user ID")
}

extension Option {
    fileprivate static let addrSpecOnly: Option = .flag("addr-spec-only", help: "USERID is an e-mail address alone")
    fileprivate static let validateAt: Option = .value("validate-at", "DATE", help: "Judge as of then, not now")
}
