import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

/// Those of GnuPG's status lines that git reads (GnuPG's doc/DETAILS).
struct GnuPGStatus {
    private static let unreadable: String = "ERRSIG 0000000000000000 0 0 00 0 4 -"

    private let console: Console?

    init(descriptor: Int32?) throws {
        console = try descriptor.map { Console(try File(inherited: $0, name: "the status descriptor")) }
    }

    /// git does not look for SIG_CREATED on the first line.
    func created(by key: PublicKey, at time: Time) throws {
        let hash: UInt8 = HashAlgorithm.forSigning.id
        try write([
            "BEGIN_SIGNING H\(hash)", "SIG_CREATED D \(key.algorithm.id) \(hash) 00 \(time.seconds) \(key.fingerprint)",
        ])
    }

    /// Reports a signature that could not be checked, because it is damaged or the store does not open.
    func reportUnchecked() throws { try write(["NEWSIG", Self.unreadable, "TRUST_UNDEFINED 0 direct"]) }

    func report(_ findings: VerificationReport) throws {
        if findings.verdicts.isEmpty { try reportUnchecked() }
        for verdict in findings.verdicts {
            let trust: String =
                switch verdict.signer.flatMap({ findings.trustByKey[$0.certificate.fingerprint] }) {
                case .own?: "ULTIMATE"
                case .verified?: "FULLY"
                default: "UNDEFINED"
                }
            // Without a TRUST line, git aborts when it is asked for the trust level.
            try write(["NEWSIG"] + lines(for: verdict) + ["TRUST_\(verdict.isGood ? trust : "UNDEFINED") 0 direct"])
        }
    }

    private func lines(for verdict: Verdict) -> [String] {
        guard let signature = verdict.signature else { return [Self.unreadable] }
        let algorithms = "\(signature.publicKeyAlgorithm.id) \(signature.hashAlgorithm.id) \([signature.type.id].hex)"
        guard let signer = verdict.signer, let keyword = Self.keyword(for: verdict.problem) else {
            let keyID: String = signature.issuer?.keyID.description ?? "0000000000000000"
            let isMissing: Bool = verdict.problem == .unknownKey
            return ["ERRSIG \(keyID) \(algorithms) \(signature.created.seconds) \(isMissing ? 9 : 4) -"]
                + (isMissing ? ["NO_PUBKEY \(keyID)"] : [])
        }
        let valid =
            "VALIDSIG \(signer.key.fingerprint) \(signature.created.date) \(signature.created.seconds) "
            + "\(signature.expires?.seconds ?? 0) \(signature.version) 0 \(algorithms) \(signer.certificate.fingerprint)"
        return ["\(keyword) \(signer.key.fingerprint.keyID) \(Self.escaped(signer.certificate.name))"]
            + (verdict.problem == .doesNotMatch ? [] : [valid])
    }

    /// Returns GnuPG's keyword for the verdict, or nil if the signature is refused for a reason that has none.
    private static func keyword(for problem: SignatureProblem?) -> String? {
        switch problem {
        case nil: "GOODSIG"
        case .doesNotMatch: "BADSIG"
        case .expired: "EXPSIG"
        case .key(let problem): [.expired: "EXPKEYSIG", .revoked: "REVKEYSIG"][KeyStatus(problem)]
        default: nil
        }
    }

    /// Percent signs are escaped as GnuPG does. The console escapes line ends, so a user ID cannot start a status line.
    private static func escaped(_ name: String) -> String {
        name.split(separator: "%", omittingEmptySubsequences: false).joined(separator: "%25")
    }

    private func write(_ lines: [String]) throws {
        try console?.lines(lines.map { "[GNUPG:] \($0)" })
    }
}
