import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

/// Judges signatures against the signers that the options name, or else against every stored key.
struct SignatureCheck {
    let namesSigners: Bool
    private let context: Context
    private let named: [StoredKey]
    private let inFiles: KeyFile

    /// Finds the signers now, so that a slip shows before any long work.
    init(_ context: Context) throws {
        self.context = context
        namesSigners = context.arguments.has(.signer) || context.arguments.has(.signerFile)
        named = try context.arguments.values(.signer).map { try context.keyring().key($0) }
        inFiles = try context.files.keys(in: context.arguments.values(.signerFile))
    }

    func judge(_ signatures: [DocumentSignature], opening: Decrypter.Opening? = nil) throws -> Findings {
        var standings: [Fingerprint: Standing] = [:]
        var candidates: [KeyHandle?: [Certificate]] = [:]
        for issuer in signatures.compactMap({ try? $0.parsed.get() }).map(\.issuer).unique {
            let stored: [StoredKey] = try namesSigners ? named : storedKeys(holding: issuer)
            for key in stored { standings[key.fingerprint] = key.standing }
            // Either copy may know of a revocation that the other lacks.
            candidates[issuer] = (stored.map(\.certificate) + inFiles.verified(holding: issuer)).joined()
        }
        let verifier: Verifier = Verifier(now: .now) { [candidates] in candidates[$0] ?? [] }
        let verdicts: [Verdict] = try signatures.map { try verifier.verdict(on: $0, opening: opening) }
        return Findings(verdicts: verdicts, standings: standings, namesSigners: namesSigners)
    }

    private func storedKeys(holding handle: KeyHandle?) throws -> [StoredKey] {
        guard let keyring = try context.optionalKeyring() else { return [] }
        return try handle.map(keyring.keys(holding:)) ?? keyring.allKeys()
    }
}
