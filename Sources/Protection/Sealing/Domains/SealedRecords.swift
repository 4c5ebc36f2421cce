import Primitives
import Store

/// One domain's records in the database. Each has a keyed hash for a name, and is encrypted and bound to that name.
///
/// A record's digest is its GCM tag. Whatever refers to a record stores that digest and must give it to read the
/// record, so an older version is refused like a changed one.
struct SealedRecords {
    /// The purpose of a keyed hash. The same bytes hash differently in each role.
    enum Role: UInt8 {
        case manifest, bucket, row, term
    }

    static let digestSize: Int = AEAD.tagSize
    static let idSize: Int = 16

    private let database: Database
    private let box: Box
    private let keyedHash: Hash
    private let termHash: Hash
    private let domainName: [UInt8]

    init(of domain: Domain, in database: Database, masterKey: MasterKey) throws {
        let keys: SecretBytes = try HKDF.derive(
            from: masterKey.recordKey, info: Array("cypher domain v1".utf8), count: 2 * Box.keySize)
        self.database = database
        box = try Box(key: keys.prefix(Box.keySize))
        keyedHash = try Hash(hmac: .sha256, key: keys.suffix(Box.keySize))
        termHash = try Hash(hmac: .sha256, key: masterKey.termKey)
        domainName = Array(domain.name.utf8)
    }

    func id(_ role: Role, _ bytes: [UInt8] = []) throws -> [UInt8] {
        let hash = try Hash(continuing: role == .term ? termHash : keyedHash)
        return Array(hash.update([role.rawValue]).update(bytes).digest().prefix(Self.idSize))
    }

    func read(_ id: [UInt8], digest: some ByteString, as part: @autoclosure () -> Part) throws -> Block {
        guard let sealed = try stored(id), sealed.suffix(Self.digestSize).constantTimeEquals(digest) else {
            throw SealingError.damaged(part())
        }
        return try reading(part()) { try box.open(sealed, boundTo: id + domainName) }
    }

    /// Returns the digest of what is stored under `id`, perhaps an older version, or nil if nothing is readable.
    func storedDigest(of id: [UInt8]) throws -> [UInt8]? {
        guard let sealed = try stored(id), sealed.count >= Self.digestSize else { return nil }
        return [UInt8](revealing: sealed.suffix(Self.digestSize))
    }

    /// Returns the record's new digest.
    func write(_ plaintext: Block, as id: [UInt8]) throws -> [UInt8] {
        let sealed: Block = try box.seal(plaintext, boundTo: id + domainName)
        try database.put(sealed, as: id)
        return [UInt8](revealing: sealed.suffix(Self.digestSize))
    }

    func remove(_ id: [UInt8]) throws { try database.remove(id) }

    /// Returns nil if the record is missing, or damage to the database hides it.
    private func stored(_ id: [UInt8]) throws -> Block? {
        do {
            return try database.record(id)
        } catch StoreError.damaged {
            return nil
        }
    }
}

/// AES-256-GCM with a random nonce. A sealed box is the nonce, the ciphertext and the tag.
package struct Box {
    static let keySize: Int = 32
    private static let nonceSize: Int = AEAD.Mode.gcm.nonceSize

    private let cipher: AEAD

    init(key: SecretBytes) throws { cipher = try AEAD(.aes256, .gcm, key: key) }

    /// Derives the key from `secret` with HKDF-SHA256.
    package init(derivedFrom secret: SecretBytes, salt: [UInt8] = [], info: String) throws {
        try self.init(key: HKDF.derive(from: secret, salt: salt, info: Array(info.utf8), count: Self.keySize))
    }

    func seal(_ plaintext: Block, boundTo context: [UInt8]) throws -> Block {
        let nonce: [UInt8] = Random.bytes(Self.nonceSize)
        return Block(joining: [nonce, try cipher.seal([plaintext], nonce: nonce, associatedData: context)])
    }

    func open(_ sealed: Block, boundTo context: [UInt8]) throws -> Block {
        var cursor = Cursor(sealed)
        let nonce: [UInt8] = try cursor.bytes(Self.nonceSize)
        return try cipher.open([cursor.rest()], nonce: nonce, associatedData: context)
    }

    package func sealSecret(_ secret: SecretBytes, boundTo context: [UInt8] = []) throws -> [UInt8] {
        [UInt8](revealing: try seal(secret.block, boundTo: context))
    }

    package func openSecret(_ sealed: [UInt8], boundTo context: [UInt8] = []) throws -> SecretBytes {
        var cursor = Cursor(sealed)
        let nonce: [UInt8] = try cursor.bytes(Self.nonceSize)
        return try cipher.openSecret([UInt8](revealing: cursor.rest()), nonce: nonce, associatedData: context)
    }
}
