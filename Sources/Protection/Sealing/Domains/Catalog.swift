import Primitives
import Store

/// A named set of rows under a key of its own. Writing the first row creates it.
package struct Domain: Sendable, Hashable {
    enum Kind: String {
        case rows
        /// Each row is a `SealedSecret`, which a reseal must renew.
        case secrets
        case alwaysOpenRows = "open rows"
        case alwaysOpenSecrets = "open secrets"
    }

    package static let secretKeys: Domain = Domain(ofSecrets: "secret keys")

    package let name: String
    let kind: Kind

    package var holdsSecrets: Bool { kind == .secrets || kind == .alwaysOpenSecrets }
    var isAlwaysOpen: Bool { kind == .alwaysOpenRows || kind == .alwaysOpenSecrets }
}

extension Domain {
    package init(_ name: String) { self.init(name: name, kind: .rows) }

    /// Names a domain for `seal` and `unseal`.
    package init(ofSecrets name: String) { self.init(name: name, kind: .secrets) }

    /// Names a domain that the privacy lock does not cover, so that it can be read and written without a passphrase.
    package init(alwaysOpen name: String) { self.init(name: name, kind: .alwaysOpenRows) }

    /// Names a domain of secrets that the privacy lock does not cover. Without a passphrase they can be listed and
    /// removed, but not opened.
    package init(ofAlwaysOpenSecrets name: String) { self.init(name: name, kind: .alwaysOpenSecrets) }
}

/// The list of domains, and the top of the tree of digests. It authenticates the header and each domain's manifest.
struct Catalog {
    fileprivate struct Entry {
        let domain: Domain
        var wrappedKey: [UInt8]
        var manifestDigest: [UInt8]
    }

    private static let recordName: [UInt8] = Array("catalog".utf8)

    private let box: Box
    private let roots: Roots
    private var entries: [Entry] = []

    var domains: [Domain] { entries.map(\.domain) }

    /// Makes a catalog without domains.
    init(roots: Roots) throws {
        box = try Box(derivedFrom: roots.root, info: "cypher catalog v1")
        self.roots = roots
    }

    init(from database: Database, header: Header, roots: Roots) throws {
        try self.init(roots: roots)
        entries = try reading(.catalog) { [box] in
            var fields = Fields(try box.open(database.record(Self.recordName) ?? [], boundTo: header.encoded))
            var entries: [Entry] = []
            while !fields.isAtEnd { entries.append(try fields.nested()) }
            return entries
        }
    }

    func save(to database: Database, header: Header) throws {
        let plaintext = Block(Fields.join(entries.map(\.encoded)))
        try database.put(box.seal(plaintext, boundTo: header.encoded), as: Self.recordName)
    }

    /// Returns the domain's table, or nil if nothing was ever written to it.
    func open(_ domain: Domain, in database: Database) throws -> DomainTable? {
        guard let (masterKey, digest) = try keyAndDigest(of: domain) else { return nil }
        return try DomainTable(domain, in: database, masterKey: masterKey, manifestDigest: digest)
    }

    /// Adds `domain` with a new master key. It must get a manifest before the catalog is saved. If it is to take over
    /// the rows of the same domain in `former`, it keeps that domain's term key.
    mutating func create(_ domain: Domain, in database: Database, succeeding former: Catalog? = nil) throws
        -> DomainTable
    {
        let masterKey: MasterKey = try former?.keyAndDigest(of: domain)?.key.renewed() ?? MasterKey()
        let wrapped: [UInt8] = try roots.box(for: domain).sealSecret(masterKey.bytes, boundTo: Array(domain.name.utf8))
        entries.append(Entry(domain: domain, wrappedKey: wrapped, manifestDigest: []))
        return try DomainTable(domain, in: database, masterKey: masterKey, manifestDigest: nil)
    }

    mutating func setManifestDigest(_ digest: [UInt8], of domain: Domain) {
        for index in entries.indices where entries[index].domain == domain { entries[index].manifestDigest = digest }
    }

    func keyAndDigest(of domain: Domain) throws -> (key: MasterKey, digest: [UInt8])? {
        let box = try roots.box(for: domain)
        guard let entry = entries.first(where: { $0.domain == domain }) else { return nil }
        let bytes: SecretBytes = try reading(.catalog) {
            try box.openSecret(entry.wrappedKey, boundTo: Array(domain.name.utf8))
        }
        return (MasterKey(bytes: bytes), entry.manifestDigest)
    }
}

extension Catalog.Entry: FieldCodable {
    init(from fields: inout Fields) throws {
        domain = Domain(name: try fields.text(), kind: try fields.choice())
        wrappedKey = try fields.bytes()
        manifestDigest = try fields.bytes()
    }

    var fields: [[UInt8]] { [Array(domain.name.utf8), Array(domain.kind.rawValue.utf8), wrappedKey, manifestDigest] }
}

/// A domain's keys: one for its records, and one for its index terms.
struct MasterKey {
    var bytes: SecretBytes = Random.secret(2 * Box.keySize)

    var recordKey: SecretBytes { bytes.prefix(Box.keySize) }
    var termKey: SecretBytes { bytes.suffix(Box.keySize) }

    /// Returns a new record key with the same term key. Only hashes of the terms are stored, so they cannot be hashed
    /// again. They lie inside records, which the new key protects.
    func renewed() -> MasterKey {
        MasterKey(bytes: SecretBytes(joining: [Random.secret(Box.keySize), termKey]))
    }
}

/// The secrets that master keys are wrapped under.
struct Roots {
    let root: SecretBytes
    /// The secret for the domains that the privacy lock covers. It is the root if the lock is off. Otherwise it is the
    /// lock's secret, or nil until the lock has been opened.
    var lockableRoot: SecretBytes?

    func box(for domain: Domain) throws -> Box {
        guard let secret = domain.isAlwaysOpen ? root : lockableRoot else { throw SealingError.privacyLocked }
        return try Box(derivedFrom: secret, info: "cypher master keys v1")
    }
}
