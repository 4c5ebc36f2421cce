import Primitives

/// AES-256-GCM with a random nonce. A sealed box is the nonce, the ciphertext and the tag.
package struct Box {
    static let keySize: Int = 32
    private static let nonceSize: Int = AEAD.Mode.gcm.nonceSize

    private let cipher: AEAD

    init(key: SecretBytes) throws {
        cipher = try AEAD(.aes256, .gcm, key: key)
    }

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
