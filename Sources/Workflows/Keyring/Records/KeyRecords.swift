import OpenPGP
import Platform
import Primitives
import Sealing

// How keys lie in the protected domains. docs/store-format.md describes the rows and their index terms.

extension Domain {
    /// A `StoredKey` under its fingerprint.
    package static let keys: Domain = Domain("keys")
    /// What others have added to a certificate. None of it has been verified.
    static let foreignPackets: Domain = Domain("foreign packets")
    /// The certificate with only the certifications that the user has made on it.
    static let certifications: Domain = Domain("certifications")
    /// The fingerprint that an address is bound to, for addresses that several certificates have claimed.
    package static let addresses: Domain = Domain("addresses")
    /// An empty row for each key that has got its secrets back after a recovery lost its row.
    static let recoveredKeys: Domain = Domain("recovered keys")
}

/// What finds a key.
package enum Term {
    case keyID(KeyID)
    case address(String)
    /// A whole user ID, or the name in one.
    case name(String)
    case own

    var bytes: [UInt8] {
        switch self {
        case .keyID(let keyID): Array("key:".utf8) + keyID.bytes
        case .address(let address): Array("address:\(UserID.folded(address))".utf8)
        case .name(let name): Array("name:\(UserID.folded(name))".utf8)
        case .own: Array("own".utf8)
        }
    }
}

extension Snapshot {
    package func key(_ fingerprint: Fingerprint) throws -> StoredKey? {
        try value(in: .keys, key: fingerprint.bytes).map(StoredKey.init(decoding:))
    }

    /// In the order of their fingerprints.
    func allKeys() throws -> [StoredKey] {
        try Resources.system.threads.map(all(in: .keys).map(\.value)) { try StoredKey(decoding: $0) }
    }

    package func fingerprints(_ term: Term) throws -> [Fingerprint] {
        try keys(in: .keys, indexedBy: term.bytes).compactMap(Fingerprint.init)
    }

    package func keys(_ term: Term) throws -> [StoredKey] {
        try fingerprints(term).compactMap(key)
    }

    /// The certificates that hold this key or subkey.
    package func keys(holding handle: KeyHandle) throws -> [StoredKey] {
        try keys(.keyID(handle.keyID)).filter { $0.certificate.keys.contains { handle.matches($0.fingerprint) } }
    }

    /// The oldest first.
    func ownKeys() throws -> [StoredKey] {
        try keys(.own).filter(\.isOwn).sorted { $0.seniority < $1.seniority }
    }

    /// With the signatures that others have made on it.
    func wholeCertificate(of key: StoredKey) throws -> Certificate {
        try [Domain.foreignPackets, .wholeCertificates].compactMap { try value(in: $0, key: key.fingerprint.bytes) }
            .reduce(key.certificate) { try $0.merging(stored: $1) }
    }

    /// Whether several certificates claim the address, or it is still bound from a time when they did.
    package func isDisputed(_ address: String) throws -> Bool {
        try holder(of: address) != nil || fingerprints(.address(address)).count > 1
    }

    /// Nil unless several certificates have claimed the address.
    package func holder(of address: String) throws -> Fingerprint? {
        try value(in: .addresses, key: Array(address.utf8)).flatMap { Fingerprint([UInt8](revealing: $0)) }
    }
}

extension Transaction {
    package func save(_ key: StoredKey) throws {
        let certificate: Certificate = key.certificate
        let terms: [Term] =
            certificate.keys.map { .keyID($0.fingerprint.keyID) } + certificate.addresses.map(Term.address)
            + certificate.userIDs.flatMap { [$0.text] + $0.names }.map(Term.name) + (key.hasSecrets ? [.own] : [])
        try put(key.encoded, in: .keys, key: key.fingerprint.bytes, indexedBy: terms.map(\.bytes).unique)
    }

    func saveForeignPackets(of certificate: Certificate) throws {
        let packets: [Packet] = certificate.foreignPackets
        guard packets.count > 1 else { return try remove(in: .foreignPackets, key: certificate.fingerprint.bytes) }
        try put(packets.encoded, in: .foreignPackets, key: certificate.fingerprint.bytes)
    }

    /// Makes `key` the one that its addresses lead to.
    func bindAddresses(to key: StoredKey) throws {
        for address in key.certificate.addresses where try isDisputed(address) {
            try bind(address, to: key.fingerprint)
        }
    }

    package func bind(_ address: String, to fingerprint: Fingerprint) throws {
        try put(fingerprint.bytes, in: .addresses, key: Array(address.utf8))
    }

    /// Seals secrets of `key`, and notes them in it. With the primary key comes a spare revocation.
    func seal(_ secrets: [SecretKey], into key: inout StoredKey, with authentication: Authentication, at time: Time)
        throws
    {
        for secret in secrets {
            let fingerprint: Fingerprint = secret.publicKey.fingerprint
            if try !hasSoundSecret(of: secret.publicKey, with: authentication) {
                try seal(secret.fields, as: fingerprint.bytes, with: authentication)
            }
            if !key.secrets.contains(fingerprint) { key.secrets.append(fingerprint) }
            guard fingerprint == key.fingerprint, key.spareRevocation == nil else { continue }
            // A key that may no longer sign, such as DSA, is still kept for the messages that it opens.
            key.spareRevocation = try? Certifier(primaryKey: secret, at: max(time, secret.publicKey.created))
                .revocation(of: .primaryKey(secret.publicKey), reason: .unspecified)
        }
    }

    /// A sealed secret is never replaced, unless it is damaged or is known not to belong to its key.
    private func hasSoundSecret(of key: PublicKey, with authentication: Authentication) throws -> Bool {
        guard try contains(in: .secretKeys, key: key.fingerprint.bytes) else { return false }
        do {
            return try SecretKey(key, fields: unseal(key.fingerprint.bytes, with: authentication)).isConsistent
        } catch SealingError.damaged {
            return false
        }
    }

    /// Removes a key and all that belongs to it. A subkey's secret stays while another certificate has it too, and
    /// a revocation that it has made of a key which is yet to come can still be verified.
    func remove(_ key: StoredKey) throws {
        try remove(in: .keys, key: key.fingerprint.bytes)
        for domain in [Domain.foreignPackets, .wholeCertificates, .certifications, .recoveredKeys] {
            try remove(in: domain, key: key.fingerprint.bytes)
        }
        for revoker in key.certificate.keys where try !revocations(by: revoker.fingerprint.keyID).isEmpty {
            try keep(.revoker(revoker))
        }
        for secret in key.secrets
        where try !keys(.keyID(secret.keyID)).contains(where: { $0.secrets.contains(secret) }) {
            try removeSecret(secret.bytes)
        }
        for binding in try all(in: .addresses) where binding.value.elementsEqual(key.fingerprint.bytes) {
            try remove(in: .addresses, key: binding.key)
        }
        if try setting(.defaultKey) == key.fingerprint.description { try set(.defaultKey, to: nil) }
    }
}
