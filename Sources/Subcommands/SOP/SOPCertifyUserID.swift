import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

extension SOP {
    /// 5.3.1.
    static let certifyUserID: Command<Void> = command(
        "certify-userid", "Vouch for user IDs on certificates",
        usage: #"--userid "Bob <bob@example.org>" ann.key < bob.cert > certified.cert"#, operands: [.keyFiles],
        options: [.noArmor, .certifiedUserIDs, .keyPasswords, .noRequireSelfSig]
    ) { arguments, call in
        _ = try arguments.required(.certifiedUserIDs)
        let userIDs: [UserID] = userIDs(arguments.values(.certifiedUserIDs))
        let keys: [TransferableKey] = try call.keys(arguments.values(.keyFiles)).transferableKeys()
        let passwords: KeyPasswords = try call.keyPasswords()
        let certificates: [Certificate] = try call.certificates().wholeCertificates().map(\.withoutLocalCertifications)
        let now: Time = .now
        let secrets: [SecretKey] = try keys.map { try $0.certifyingSecret(passwords, at: now) }

        try call.write(
            certificates.map { certificate in
                let valid: ValidCertificate? = try? certificate.validated(at: now)
                return try userIDs.reduce(certificate) { certified, userID in
                    guard arguments.has(.noRequireSelfSig) || valid?.binds(userID) == true else {
                        throw Failure(
                            .noMatchingUserID, "\(certificate.fingerprint) has no valid user ID '\(userID.text)'",
                            hint: "Give the whole user ID, or add it with --no-require-self-sig.")
                    }
                    return try secrets.reduce(certified) { try $0.certified(as: userID, by: $1, at: now) }
                }
            })
    }
}

extension Option {
    fileprivate static let certifiedUserIDs: Option = .value(
        "userid", "USERID", repeats: true, help: "The whole user ID to certify")
    fileprivate static let noRequireSelfSig: Option = .flag(
        "no-require-self-sig", help: "Add the user ID if the certificate does not claim it")
}
