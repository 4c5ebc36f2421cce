import Primitives
import Store

/// The list of domains, and the top of the tree of digests: it vouches for the header and for each domain's manifest.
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

    /// A catalog without domains.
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

    /// Nil if nothing was ever written to `domain`.
    func open(_ domain: Domain, in database: Database) throws -> Table? {
        guard let (masterKey, digest) = try keyAndDigest(of: domain) else { return nil }
        return try Table(domain, in: database, masterKey: masterKey, manifestDigest: digest)
    }

    /// Gives `domain` a master key. It must be given a manifest before the catalog is saved.
    /// If it is to take over the rows of the same domain in `former`, it gets that one's term key.
    mutating func create(_ domain: Domain, in database: Database, succeeding former: Catalog? = nil) throws -> Table {
        let masterKey: MasterKey = try former?.keyAndDigest(of: domain)?.key.renewed() ?? MasterKey()
        let wrapped: [UInt8] = try roots.box(for: domain).sealSecret(masterKey.bytes, boundTo: Array(domain.name.utf8))
        entries.append(Entry(domain: domain, wrappedKey: wrapped, manifestDigest: []))
        return try Table(domain, in: database, masterKey: masterKey, manifestDigest: nil)
    }

    mutating func setManifestDigest(_ digest: [UInt8], of domain: Domain) {
        for index in entries.indices where entries[index].domain == domain { entries[index].manifestDigest = digest }
    }

    func keyAndDigest(of domain: Domain) throws -> (key: MasterKey, digest: [UInt8])? {
        let box: Box = try roots.box(for: domain)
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
