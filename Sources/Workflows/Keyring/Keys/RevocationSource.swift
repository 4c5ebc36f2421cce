import OpenPGP

/// A place that has revocations which no certificate holds yet, and the keys of those who may have made them.
protocol RevocationSource {
    /// The revocations that name this key as their maker, or those that name none.
    func revocations(by issuer: KeyID?) throws -> [Signature]
    func publicKey(_ fingerprint: Fingerprint) throws -> PublicKey?
}

extension Signature {
    /// A revocation that names no maker must be tried on every certificate, so only this many are tried and kept.
    static let mostUnnamedRevocations: Int = 64
}

extension Certificate {
    /// With every revocation in `sources` that is by its own key or by a designated revoker.
    func applying(_ sources: any RevocationSource...) throws -> Certificate {
        let makers: [KeyID] = ([fingerprint] + designatedRevokers).map(\.keyID).unique
        let found: [Signature] = try sources.flatMap { source in
            try makers.flatMap(source.revocations)
                + source.revocations(by: nil).prefix(Signature.mostUnnamedRevocations)
        }
        return try adding(revocations: found) { revoker in
            try sources.compactMap { try $0.publicKey(revoker) }.first
        }
    }
}

/// The revocations and the keys of one input.
package struct RevocationIndex: RevocationSource {
    private let byIssuer: [KeyID?: [Signature]]
    private let keys: [Fingerprint: PublicKey]

    /// A revoker is named by its fingerprint, so `keys` need not have been verified. The pending revocations of
    /// `subjects` are taken too, since anyone can make a certificate that another key's revocation seems to be about.
    /// Only a revocation that one of them holds as verified is tried on no other.
    init(_ revocations: [Signature], keys: [PublicKey], for subjects: [Certificate] = []) {
        let packets: Set<[UInt8]> = Set(subjects.flatMap(\.verifiedRevocations).map(\.packet.identity))
        let all: [Signature] = revocations + subjects.flatMap(\.pendingRevocations)
        byIssuer = Dictionary(grouping: all.filter { !packets.contains($0.packet.identity) }, by: \.issuer?.keyID)
        self.keys = Dictionary((keys + subjects.flatMap(\.keys)).map { ($0.fingerprint, $0) }) { first, _ in first }
    }

    /// The revocations that no certificate is known to be the subject of.
    var unplaced: [Signature] { byIssuer.values.flatMap { $0 } }

    var isEmpty: Bool { byIssuer.isEmpty }

    func revocations(by issuer: KeyID?) -> [Signature] { byIssuer[issuer] ?? [] }
    func publicKey(_ fingerprint: Fingerprint) -> PublicKey? { keys[fingerprint] }
}
