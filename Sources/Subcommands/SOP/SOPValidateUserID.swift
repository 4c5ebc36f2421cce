import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

extension SOP {
    /// 5.3.2.
    static let validateUserID: Command<Void> = command(
        "validate-userid", "Check that an authority vouches for a user ID",
        usage: "--addr-spec-only bob@example.org ann.cert < certified.cert",
        operands: [.validatedUserID, .certificateFiles], options: [.addrSpecOnly, .validateAt]
    ) { arguments, call in
        let text: String = try arguments.required(.validatedUserID)
        let wanted: [UserID] = userIDs([text])
        let date: Time? = try arguments.date(.validateAt)
        let files: [KeyFile] = try call.signerFiles(arguments.values(.certificateFiles)).map(\.keys)
        let all: KeyFile = files.reduce(into: KeyFile()) { $0.append($1) }
        let given: [Certificate] = try all.verified(holding: nil)
        let matches: (UserID) -> Bool = arguments.has(.addrSpecOnly) ? { $0.hasAddress(text) } : { wanted.contains($0) }

        // The authorities' files may hold a revocation of a certificate, or the key of its revoker.
        let now: Time = .now
        let copies: [Fingerprint: [Certificate]] = Dictionary(grouping: given, by: \.fingerprint)
        let input: KeyFile = try call.certificates()
        let certificates: [Certificate] = try input.wholeCertificates().map { certificate in
            copies[certificate.fingerprint, default: []].reduce(certificate.withoutLocalCertifications) {
                $0.adding(revocationsOf: $1)
            }
        }
        var everything: KeyFile = all
        everything.append(input)
        let revocations = KnownRevocations(in: everything, verified: given + certificates)
        let authorities: [Certificate] = try given.filter {
            try revocations.hardRevocation(of: $0.primaryKey, store: nil) == nil
        }
        let bare: [Signature] = input.revocations + all.revocations
        func isVouchedFor(_ certificate: Certificate) throws -> Bool {
            try revocations.hardRevocation(of: certificate.primaryKey, store: nil) == nil
                && certificate.with(pending: certificate.pendingRevocations + bare)
                    .hasUserID(where: matches, certifiedBy: authorities, at: date ?? now, now: now)
        }
        for certificate in try all.revoked(certificates) where try !isVouchedFor(certificate) {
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
