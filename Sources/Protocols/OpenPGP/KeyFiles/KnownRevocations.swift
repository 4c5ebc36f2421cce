import Primitives

/// Finds the revocations of certificates and keys, wherever they stand: in some key files, and in a store if the caller
/// names one. A thief can put a stolen key into a certificate of their own, so every certificate that holds a key is
/// asked about it. Answers are remembered.
package final class KnownRevocations {
    private typealias Finding = (holder: Fingerprint, revocation: Revocation)

    private let file: KeyFile
    private let index: RevocationIndex
    /// The files' copies of each certificate.
    private let copies: [Fingerprint: [ParsedCertificate]]
    /// The certificates in the files that hold each key.
    private var holders: [Fingerprint: [Fingerprint]] = [:]
    private var verified: [Fingerprint: [Certificate]]
    private var wholeCertificates: [Fingerprint: Certificate?] = [:]
    private var findings: [Fingerprint: [Finding]] = [:]

    /// `verified` are those certificates of `file` that need no second check.
    package init(in file: KeyFile = KeyFile(), verified: [Certificate] = []) {
        self.file = file
        index = file.index()
        copies = Dictionary(grouping: file.certificates, by: \.fingerprint)
        self.verified = Dictionary(grouping: verified, by: \.fingerprint)
        for copy in file.certificates {
            for key in copy.keys { holders[key.fingerprint, default: []].append(copy.fingerprint) }
        }
    }

    /// Returns the files' certificates that hold a key, or all of them for nil, with their revocations. Only those are
    /// verified, and a bad one is left out.
    package func certificates(holding handle: KeyHandle?, store: (any CertificateStore)?) throws -> [Certificate] {
        try apply(to: file.fingerprints(holding: handle).unique.flatMap(verifiedCopies), store: store)
    }

    /// Joins the copies of each certificate, and adds the revocations that the files and the store have for it.
    package func apply(to certificates: [Certificate], store: (any CertificateStore)?) throws -> [Certificate] {
        guard !certificates.isEmpty else { return [] }
        let joined: [Certificate] = certificates.joined()
        let index: RevocationIndex = file.index(for: joined)
        let withStore: [Certificate]? = try store?.readCertificates { stored in
            try joined.map { certificate in
                // One copy may name the revoker, and only the other hold the subkey that is revoked.
                let both: Certificate? = try stored.certificate(certificate.fingerprint)?.merging(certificate).applying(
                    index, stored)
                return try (both.map(certificate.adding(revocationsOf:)) ?? certificate).applying(index, stored)
            }
        }
        return try withStore ?? joined.map { try $0.applying(index) }
    }

    /// Adds the files' revocations to a certificate of the store, which has been held to the store's own already.
    package func apply(toStored certificate: Certificate, in stored: any StoredCertificates) throws -> Certificate {
        index.isEmpty ? certificate : try certificate.applying(index, stored)
    }

    /// Returns the certificate as someone to encrypt to, unless its primary key may have been stolen. An old copy does
    /// not hide a post-quantum subkey that the store knows.
    package func recipient(
        _ certificate: Certificate, for use: KeyFlags = .encrypt, only: KeyHandle? = nil, at time: Time,
        store: (any CertificateStore)?
    ) throws -> Recipient {
        do {
            let recipient: Recipient = try certificate.validated(at: time).recipient(for: use, only: only)
            if let revocation = try hardRevocation(of: certificate.primaryKey, store: store) {
                throw KeyProblem.revoked(revocation)
            }
            guard only == nil, !recipient.isPostQuantum,
                let stored = try store?.readCertificates({ try $0.certificate(certificate.fingerprint) }) ?? nil,
                stored.keys.contains(where: \.isPostQuantum),
                let newer = try? stored.merging(certificate).validated(at: time).recipient(for: use)
            else { return recipient }
            return newer.isPostQuantum ? newer : recipient
        } catch let problem as KeyProblem {
            throw OpenPGPError.cannotEncrypt(to: certificate.fingerprint, problem)
        }
    }

    /// Returns the hard revocation of `key`, as a primary key or as a subkey that gave its consent.
    package func hardRevocation(of key: PublicKey, store: (any CertificateStore)?) throws -> Revocation? {
        try hardRevocations(of: key, store).first?.revocation
    }

    /// Returns the hard revocation of a key on which trust in `certificate` would rest: its primary key, or the subkey
    /// by which `query` names it.
    package func hardRevocation(voiding certificate: Certificate, namedBy query: String, store: any CertificateStore)
        throws -> Revocation?
    {
        try hardRevocation(of: certificate.primaryKey, store: store)
            ?? hardRevocation(ofSubkey: query, of: certificate, store: store)
    }

    /// Returns the hard revocation of the subkey that `query` names, if it names one. One in `certificate` itself does
    /// not count, since a certificate goes on answering to the subkeys that it has revoked.
    package func hardRevocation(ofSubkey query: String, of certificate: Certificate, store: (any CertificateStore)?)
        throws -> Revocation?
    {
        guard let handle = KeyHandle(parsing: query) else { return nil }
        let named: [PublicKey] = certificate.keys.dropFirst().filter { handle.matches($0.fingerprint) }
        let found: [Finding] = try named.flatMap { try hardRevocations(of: $0, store) }
        return found.first { $0.holder != certificate.fingerprint }?.revocation
    }

    private func hardRevocations(of key: PublicKey, _ store: (any CertificateStore)?) throws -> [Finding] {
        if let known = findings[key.fingerprint] { return known }
        let holding: [Certificate] = try store?.readCertificates { try self.holding(key, $0) } ?? holding(key, nil)
        let found: [Finding] = holding.compactMap { holder in
            holder.hardRevocation(of: key).map { (holder.fingerprint, $0) }
        }
        findings[key.fingerprint] = found
        return found
    }

    /// The key alone stands in for its own certificate, since its revocation may have come without that.
    private func holding(_ key: PublicKey, _ stored: (any StoredCertificates)?) throws -> [Certificate] {
        let inStore: [Fingerprint] = try stored?.fingerprints(holding: key.fingerprint.keyID) ?? []
        let holding: [Certificate] = try (holders[key.fingerprint, default: []] + inStore).unique.compactMap {
            try wholeCertificate($0, stored)
        }
        guard !holding.contains(where: { $0.fingerprint == key.fingerprint }) else { return holding }
        return try holding + [withRevocations(Certificate(unsigned: key), stored)]
    }

    /// Joins all copies of one certificate with the revocations that stand apart from them.
    private func wholeCertificate(_ fingerprint: Fingerprint, _ stored: (any StoredCertificates)?) throws
        -> Certificate?
    {
        if let known = wholeCertificates[fingerprint] { return known }
        var whole: Certificate? = try stored?.certificate(fingerprint)
        // The store's own revocations have been tried on what it holds, so only files can add anything.
        if !copies.isEmpty || !index.isEmpty {
            let all: [Certificate] = (whole.map { [$0] } ?? []) + verifiedCopies(of: fingerprint)
            whole = try all.joined().first.map { try withRevocations($0, stored) }
        }
        wholeCertificates[fingerprint] = .some(whole)
        return whole
    }

    private func verifiedCopies(of fingerprint: Fingerprint) -> [Certificate] {
        if let known = verified[fingerprint] { return known }
        let checked: [Certificate] = copies[fingerprint, default: []].compactMap { try? $0.verified() }
        verified[fingerprint] = checked
        return checked
    }

    private func withRevocations(_ certificate: Certificate, _ stored: (any StoredCertificates)?) throws -> Certificate
    {
        guard let stored else { return try certificate.applying(index) }
        return try certificate.applying(index, stored)
    }
}

/// A store of certificates, as far as the search for revocations needs it.
package protocol CertificateStore {
    /// Runs `body` on one state of the store. Returns nil if there is no store to read.
    func readCertificates<Value>(_ body: (any StoredCertificates) throws -> Value) throws -> Value?
}

/// One state of a `CertificateStore`.
package protocol StoredCertificates: RevocationSource {
    func certificate(_ fingerprint: Fingerprint) throws -> Certificate?
    /// Returns the certificates that have a key or a subkey with this ID.
    func fingerprints(holding keyID: KeyID) throws -> [Fingerprint]
}

/// A place that has revocations which no certificate holds yet, and the keys of those who may have made them.
package protocol RevocationSource {
    /// Returns the revocations that name this key as their maker, or those that name none.
    func revocations(by issuer: KeyID?) throws -> [Signature]
    func publicKey(_ fingerprint: Fingerprint) throws -> PublicKey?
}

extension Certificate {
    /// Returns the certificate with every revocation in `sources` that is by its own key or by a designated revoker.
    package func applying(_ sources: any RevocationSource...) throws -> Certificate {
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
    package init(_ revocations: [Signature], keys: [PublicKey], for subjects: [Certificate] = []) {
        let packets: Set<[UInt8]> = Set(subjects.flatMap(\.verifiedRevocations).map(\.packet.identity))
        let all: [Signature] = revocations + subjects.flatMap(\.pendingRevocations)
        byIssuer = Dictionary(grouping: all.filter { !packets.contains($0.packet.identity) }, by: \.issuer?.keyID)
        self.keys = Dictionary((keys + subjects.flatMap(\.keys)).map { ($0.fingerprint, $0) }) { first, _ in first }
    }

    /// The revocations that no certificate is known to be the subject of.
    package var unplaced: [Signature] { byIssuer.values.flatMap { $0 } }

    var isEmpty: Bool { byIssuer.isEmpty }

    package func revocations(by issuer: KeyID?) -> [Signature] { byIssuer[issuer] ?? [] }
    package func publicKey(_ fingerprint: Fingerprint) -> PublicKey? { keys[fingerprint] }
}
