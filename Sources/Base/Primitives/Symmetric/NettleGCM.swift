import CNettle

/// Seals with AES-GCM through nettle. In FIPS mode libgcrypt 1.10.1 opens GCM, but does not seal under a nonce that
/// its caller gives, and the store could not be written without that.
struct NettleGCM {
    private let algorithm: nettle_aead
    private let key: SecretBytes

    /// The length of `key` picks AES-128, AES-192 or AES-256.
    init(key: SecretBytes) throws(CryptoError) {
        switch key.count {
        case 16: algorithm = nettle_gcm_aes128
        case 24: algorithm = nettle_gcm_aes192
        case 32: algorithm = nettle_gcm_aes256
        default: throw .invalidKey
        }
        self.key = key
    }

    /// Returns the ciphertext followed by the tag.
    func seal(_ plaintext: Block, nonce: [UInt8], associatedData: [UInt8]) throws -> Block {
        guard nonce.count == AEAD.Mode.gcm.nonceSize else { throw CryptoError.invalidKey }
        guard let context = WipedHeap.allocate(Int(algorithm.context_size)) else { Halt.outOfMemory.now() }
        defer { WipedHeap.release(context) }
        key.withPointer { algorithm.set_encrypt_key(context, $0.start) }
        algorithm.set_nonce(context, nonce)
        algorithm.update(context, associatedData.count, associatedData)
        return Block(capacity: plaintext.count + AEAD.tagSize) { output in
            plaintext.withPointer { algorithm.encrypt(context, $0.count, output.start, $0.start) }
            algorithm.digest(context, AEAD.tagSize, output.dropFirst(plaintext.count).start)
            return output.count
        }
    }
}
