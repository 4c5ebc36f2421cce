import OpenPGP
import Primitives
import Sealing

// The revocations that are in no key's row: they could not be verified when they came, and wait for their subject or
// for their maker's key.

extension Domain {
    /// A Signature packet or a revoker's Public Key packet, under its digest. Its maker's key ID finds it.
    package static let revocations: Domain = Domain("revocations")
}

/// A row of `Domain.revocations`.
package enum RevocationRow {
    case revocation(Signature)
    /// The key of a revoker, whose certificate the store may lack. A restore verifies its revocations with it.
    case revoker(PublicKey)

    package init(decoding bytes: Block) throws {
        let body: Block = bytes.dropFirst()
        switch bytes.first.map(PacketType.init) {
        case .signature?: self = .revocation(try Signature(body))
        case .publicKey?: self = .revoker(try PublicKey(body))
        default: throw SealingError.newerFeature
        }
    }

    /// The packet's type in one octet, and then its body.
    package var encoded: [UInt8] {
        switch self {
        case .revocation(let signature): signature.packet.identity
        case .revoker(let key): Packet(.publicKey, key.body).identity
        }
    }

    fileprivate var term: [UInt8] {
        switch self {
        case .revocation(let signature): Self.term(for: signature.issuer?.keyID)
        case .revoker(let key): key.fingerprint.bytes
        }
    }

    fileprivate static func term(for issuer: KeyID?) -> [UInt8] { issuer?.bytes ?? Array("unnamed".utf8) }

    fileprivate func rowKey() throws -> [UInt8] { try Hash(.sha256).update(encoded).digest() }
}

extension Keyring: CertificateStore {
    package func readCertificates<Value>(_ body: (any StoredCertificates) throws -> Value) throws -> Value? {
        try read(body)
    }
}

extension Snapshot: StoredCertificates {
    package func certificate(_ fingerprint: Fingerprint) throws -> Certificate? { try key(fingerprint)?.certificate }

    package func fingerprints(holding keyID: KeyID) throws -> [Fingerprint] { try fingerprints(.keyID(keyID)) }

    package func revocations(by issuer: KeyID?) throws -> [Signature] {
        try revocationRows(indexedBy: RevocationRow.term(for: issuer)).compactMap {
            if case .revocation(let signature) = $0 { signature } else { nil }
        }
    }

    package func publicKey(_ fingerprint: Fingerprint) throws -> PublicKey? {
        if case .revoker(let key)? = try revocationRows(indexedBy: fingerprint.bytes).first { return key }
        return try keys(.keyID(fingerprint.keyID)).flatMap(\.certificate.keys).first { $0.fingerprint == fingerprint }
    }

    private func revocationRows(indexedBy term: [UInt8]) throws -> [RevocationRow] {
        try keys(in: .revocations, indexedBy: term).compactMap { try value(in: .revocations, key: $0) }
            .map(RevocationRow.init(decoding:))
    }
}

extension Transaction {
    package func keep(_ row: RevocationRow) throws {
        let key: [UInt8] = try row.rowKey()
        guard try !contains(in: .revocations, key: key) else { return }
        if case .revocation(let revocation) = row, revocation.issuer == nil {
            guard try keys(in: .revocations, indexedBy: row.term).count < Signature.mostUnnamedRevocations else {
                return
            }
        }
        try put(row.encoded, in: .revocations, key: key, indexedBy: [row.term])
    }

    func remove(_ row: RevocationRow) throws { try remove(in: .revocations, key: row.rowKey()) }
}
