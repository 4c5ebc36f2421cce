import Primitives
import Sealing

/// The vault's one sealed secret. It guards each item's name and key, so that any number of items cost one
/// operation in the enclave.
struct VaultKey {
    /// An item's label, opened.
    struct Label {
        let item: VaultItem
        let contentKey: SecretBytes
    }

    static let count: Int = 32

    /// The store's generation when the key was made, which names the sealed secret.
    let id: [UInt8]
    private let box: Box
    private let namingKey: SecretBytes

    init(_ secret: SecretBytes, id: [UInt8]) throws {
        self.id = id
        box = try Box(derivedFrom: secret, info: "cypher vault labels v1")
        namingKey = try HKDF.derive(from: secret, info: Array("cypher vault names v1".utf8), count: Self.count)
    }

    /// The index term that finds an item. Without this key it cannot be tried against a guess.
    func term(for name: String) throws -> [UInt8] {
        try Hash(hmac: .sha256, key: namingKey).update(Array(name.utf8)).digest()
    }

    func seal(_ label: Label, as id: [UInt8]) throws -> VaultRow {
        let item: VaultItem = label.item
        let fields: [UInt8] = Fields.join([Array(item.name.utf8), item.size.bigEndianBytes(4), item.created.field])
        let sealed: [UInt8] = try box.sealSecret(
            SecretBytes(joining: [label.contentKey, fields]), boundTo: Self.context(id, item.expires))
        return VaultRow(id: id, expires: item.expires, sealedLabel: sealed)
    }

    func open(_ row: VaultRow) throws -> Label {
        try reading(.row(.vaultItems, key: row.id)) {
            var label = Cursor(try box.openSecret(row.sealedLabel, boundTo: Self.context(row.id, row.expires)))
            let contentKey: SecretBytes = try label.secret(Self.count)
            let item: VaultItem = try Fields.read(label.rest()) { fields in
                VaultItem(
                    name: try fields.text(), size: Int(try fields.number()), created: try Time(field: fields.block()),
                    expires: row.expires)
            }
            return Label(item: item, contentKey: contentKey)
        }
    }

    /// The index that leads from a name to a row needs no passphrase, so only the label says which item the row is.
    func open(_ row: VaultRow, named name: String) throws -> Label {
        let label: Label = try open(row)
        guard label.item.name.utf8.elementsEqual(name.utf8) else {
            throw SealingError.damaged(.row(.vaultItems, key: row.id))
        }
        return label
    }

    /// The expiry lies outside the label, where a purge can read it. This keeps it from being changed there.
    private static func context(_ id: [UInt8], _ expires: Time?) -> [UInt8] {
        Fields.join([id, expires?.field ?? []])
    }
}
