import OpenPGP
import Platform
import Primitives
import Sealing

// How keys lie in the protected domains. docs/store-format.md describes the rows and their index terms.

extension Domain {
    /// A `StoredKey` under its fingerprint.
    static let keys: Domain = Domain("keys")
    /// The whole certificate, for those that hold more than their owner has signed.
    static let wholeCertificates: Domain = Domain("whole certificates")
    /// The certificate with only the certifications that the user has made on it.
    static let certifications: Domain = Domain("certifications")
    /// The fingerprint that an address is bound to, for addresses that several certificates have claimed.
    static let addresses: Domain = Domain("addresses")
}

/// What finds a key.
enum Term {
    case keyID(KeyID)
    case address(String)
    /// A whole user ID, or the name in one.
    case name(String)
    case own

    var bytes: [UInt8] {
        switch self {
        case .keyID(let keyID): Array("key:".utf8) + keyID.bytes
        case .address(let address): Array("address:\(address.lowercased())".utf8)
        case .name(let name): Array("name:\(name.lowercased())".utf8)
        case .own: Array("own".utf8)
        }
    }
}

extension Snapshot {
    func key(_ fingerprint: Fingerprint) throws -> StoredKey? {
        try value(in: .keys, key: fingerprint.bytes).map(StoredKey.init(decoding:))
    }

    func fingerprints(_ term: Term) throws -> [Fingerprint] {
        try keys(in: .keys, indexedBy: term.bytes).compactMap(Fingerprint.init)
    }

    func keys(_ term: Term) throws -> [StoredKey] {
        try fingerprints(term).compactMap(key)
    }

    /// The certificates that hold this key or subkey.
    func keys(holding handle: KeyHandle) throws -> [StoredKey] {
        try keys(.keyID(handle.keyID)).filter { $0.certificate.keys.contains { handle.matches($0.fingerprint) } }
    }

    /// The oldest first.
    func ownKeys() throws -> [StoredKey] {
        try keys(.own).sorted { $0.seniority < $1.seniority }
    }

    /// With the signatures that others have made on it.
    func wholeCertificate(of key: StoredKey) throws -> Certificate {
        try value(in: .wholeCertificates, key: key.fingerprint.bytes)
            .map { try key.certificate.merging(Certificate(authenticated: $0)) } ?? key.certificate
    }

    /// Nil unless several certificates have claimed the address.
    func holder(of address: String) throws -> Fingerprint? {
        try value(in: .addresses, key: Array(address.utf8)).flatMap { Fingerprint([UInt8](revealing: $0)) }
    }
}

extension Transaction {
    /// Writes the row, and binds each address that it disputes to the certificate that had it first.
    func save(_ key: StoredKey) throws {
        let certificate: Certificate = key.certificate
        for address in certificate.addresses {
            let claimants: [Fingerprint] = try fingerprints(.address(address))
            if claimants.count == 1, claimants != [key.fingerprint] { try bind(address, to: claimants[0]) }
        }
        let terms: [Term] =
            certificate.keys.map { .keyID($0.fingerprint.keyID) } + certificate.addresses.map(Term.address)
            + certificate.userIDs.flatMap { [$0.text] + $0.names }.map(Term.name) + (key.isOwn ? [.own] : [])
        try put(key.encoded, in: .keys, key: key.fingerprint.bytes, indexedBy: terms.map(\.bytes).unique)
    }

    func saveWhole(_ certificate: Certificate) throws {
        guard certificate.hasForeignPackets else { return }
        try put(certificate.packets.encoded, in: .wholeCertificates, key: certificate.fingerprint.bytes)
    }

    /// Makes `key` the one that its addresses lead to.
    func bindAddresses(to key: StoredKey) throws {
        for address in key.certificate.addresses where try fingerprints(.address(address)).count > 1 {
            try bind(address, to: key.fingerprint)
        }
    }

    func bind(_ address: String, to fingerprint: Fingerprint) throws {
        try put(fingerprint.bytes, in: .addresses, key: Array(address.utf8))
    }

    /// Seals secrets of `key`, and notes them in it. With the primary key comes a spare revocation.
    func seal(_ secrets: [SecretKey], into key: inout StoredKey, with authentication: Authentication) throws {
        for secret in secrets {
            let fingerprint: Fingerprint = secret.publicKey.fingerprint
            try seal(secret.fields, as: fingerprint.bytes, with: authentication)
            key.secrets = (key.secrets + [fingerprint]).unique
            guard fingerprint == key.fingerprint, key.spareRevocation == nil else { continue }
            // A key that may no longer sign, such as DSA, is still kept for the messages that it opens.
            key.spareRevocation = try? Certifier(primaryKey: secret, at: max(.now, secret.publicKey.created))
                .revocation(of: .primaryKey(secret.publicKey), reason: .unspecified)
        }
        if key.isOwn, key.seniority == 0 { key.seniority = (try ownKeys().last?.seniority ?? 0) + 1 }
    }

    /// Removes a key and all that belongs to it. A subkey's secret stays while another certificate has it too.
    func remove(_ key: StoredKey) throws {
        try remove(in: .keys, key: key.fingerprint.bytes)
        try remove(in: .wholeCertificates, key: key.fingerprint.bytes)
        try remove(in: .certifications, key: key.fingerprint.bytes)
        for secret in key.secrets
        where try !keys(.keyID(secret.keyID)).contains(where: { $0.secrets.contains(secret) }) {
            try removeSecret(secret.bytes)
        }
        for address in key.certificate.addresses where try holder(of: address) == key.fingerprint {
            try remove(in: .addresses, key: Array(address.utf8))
        }
        if try setting(.defaultKey) == key.fingerprint.description { try set(.defaultKey, to: nil) }
    }
}
