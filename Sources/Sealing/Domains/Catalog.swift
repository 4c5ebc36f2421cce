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
    private let keyBox: Box
    private var entries: [Entry] = []

    var domains: [Domain] { entries.map(\.domain) }

    /// A catalog without domains.
    init(root: SecretBytes) throws {
        box = try Box(derivedFrom: root, info: "cypher catalog v1")
        keyBox = try Box(derivedFrom: root, info: "cypher master keys v1")
    }

    init(from database: Database, header: Header, root: SecretBytes) throws {
        try self.init(root: root)
        entries = try reading(.catalog) { [box] in
            var fields: Fields = Fields(try box.open(database.record(Self.recordName) ?? [], boundTo: header.encoded))
            var entries: [Entry] = []
            while !fields.isAtEnd { entries.append(try fields.nested()) }
            return entries
        }
    }

    func save(to database: Database, header: Header) throws {
        let plaintext: Block = Block(Fields.join(entries.map(\.encoded)))
        try database.put(box.seal(plaintext, boundTo: header.encoded), as: Self.recordName)
    }

    /// Nil if nothing was ever written to `domain`.
    func open(_ domain: Domain, in database: Database) throws -> Table? {
        guard let entry = entries.first(where: { $0.domain == domain }) else { return nil }
        return try Table(domain, in: database, masterKey: masterKey(of: entry), manifestDigest: entry.manifestDigest)
    }

    /// Gives `domain` a master key. It must be given a manifest before the catalog is saved.
    mutating func create(_ domain: Domain, in database: Database) throws -> Table {
        let masterKey: SecretBytes = Random.secret(Box.keyCount)
        entries.append(Entry(domain: domain, wrappedKey: try wrap(masterKey, of: domain), manifestDigest: []))
        return try Table(domain, in: database, masterKey: masterKey, manifestDigest: nil)
    }

    mutating func setManifestDigest(_ digest: [UInt8], of domain: Domain) {
        for index in entries.indices where entries[index].domain == domain { entries[index].manifestDigest = digest }
    }

    /// The same domains, with their master keys wrapped under another root.
    func moved(under root: SecretBytes) throws -> Catalog {
        var moved: Catalog = try Catalog(root: root)
        for var entry in entries {
            entry.wrappedKey = try moved.wrap(masterKey(of: entry), of: entry.domain)
            moved.entries.append(entry)
        }
        return moved
    }

    private func wrap(_ masterKey: SecretBytes, of domain: Domain) throws -> [UInt8] {
        try keyBox.sealSecret(masterKey, boundTo: Array(domain.name.utf8))
    }

    private func masterKey(of entry: Entry) throws -> SecretBytes {
        try reading(.catalog) { try keyBox.openSecret(entry.wrappedKey, boundTo: Array(entry.domain.name.utf8)) }
    }
}

extension Catalog.Entry: Structure {
    init(from fields: inout Fields) throws {
        domain = Domain(name: try fields.text(), kind: try fields.choice())
        wrappedKey = try fields.bytes()
        manifestDigest = try fields.bytes()
    }

    var fields: [[UInt8]] { [Array(domain.name.utf8), Array(domain.kind.rawValue.utf8), wrappedKey, manifestDigest] }
}
