import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

/// Judges signatures against the signers that the options name, or else against every stored key.
struct SignatureCheck {
    let namesSigners: Bool
    private let context: Context
    /// Each with the revocations that the files have for it.
    private let named: [(query: String, certificate: Certificate, trust: Trust)]

    private let hardRevocations: KnownRevocations
    /// The signers that are named by a key which may have been stolen.
    private let voided: [Fingerprint: Revocation]

    /// Finds the signers now, so that a slip shows before any long work.
    init(_ context: Context) throws {
        self.context = context
        namesSigners = context.arguments.has(.signer) || context.arguments.has(.signerFile)
        let stored: [(String, StoredKey)] = try context.arguments.values(.signer).map {
            ($0, try context.keyring().key($0))
        }
        let file: KeyFile = try context.files.keys(in: context.arguments.values(.signerFile))

        let revocations = KnownRevocations(in: file)
        hardRevocations = revocations
        voided = try stored.reduce(into: [:]) { voided, signer in
            let (query, key): (String, StoredKey) = signer
            guard
                let revocation = try revocations.hardRevocation(
                    voiding: key.certificate, namedBy: query, store: context.keyring())
            else { return }
            voided[key.fingerprint] = revocation
        }
        named = try stored.flatMap { query, key in
            let known: [Certificate] =
                try context.arguments.has(.signerFile)
                ? revocations.apply(to: [key.certificate], store: context) : [key.certificate]
            return known.map { (query, $0, key.trust) }
        }
    }

    func judge(_ signatures: [DocumentSignature], opening: Decrypter.Opening? = nil) throws -> Findings {
        let now: Time = .now
        var trustByKey: [Fingerprint: Trust] = [:]
        for signer in named { trustByKey[signer.certificate.fingerprint] = signer.trust }
        var holders: [KeyHandle?: [Certificate]] = [:]
        for issuer in signatures.compactMap({ try? $0.parsed.get() }).map(\.issuer).unique {
            let stored: [StoredKey] = try namesSigners ? [] : storedKeys(holding: issuer)
            for key in stored { trustByKey[key.fingerprint] = key.trust }

            holders[issuer] =
                try stored.map(\.certificate) + hardRevocations.certificates(holding: issuer, store: context)
        }
        let verdicts: [Verdict] = try signatures.map { document in
            let made: Time = (try? document.parsed.get().created) ?? now
            let answering: [Certificate] = named.filter { $0.certificate.answers(to: $0.query, at: made, now: now) }
                .map(\.certificate)
            // Either copy may know of a renewal that the other lacks.
            let verifier = Verifier(
                now: now, certificates: { (answering + holders[$0, default: []]).joined() },
                hardRevocation: hardRevocation)
            return try verifier.verdict(on: document, opening: opening)
        }
        let findings = Findings(verdicts: verdicts, trustByKey: trustByKey, namesSigners: namesSigners)
        for (query, certificate, _) in named
        where !findings.isGood && !certificate.answers(to: query, at: now, now: now) {
            Console.warning(
                "\(certificate.fingerprint) no longer answers to \(query): that user ID is revoked or not valid")
        }
        findings.warnOfDoubts()
        return findings
    }

    private func hardRevocation(of key: PublicKey) throws -> Revocation? {
        if namesSigners, named.isEmpty { return try hardRevocations.hardRevocation(of: key, store: context) }
        return try voided[key.fingerprint] ?? hardRevocations.hardRevocation(of: key, store: context.optionalKeyring())
    }

    private func storedKeys(holding handle: KeyHandle?) throws -> [StoredKey] {
        guard let keyring = try context.optionalKeyring() else { return [] }
        return try handle.map(keyring.keys(holding:)) ?? keyring.allKeys()
    }
}
