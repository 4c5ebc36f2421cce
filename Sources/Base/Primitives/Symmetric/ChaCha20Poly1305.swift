import CSodium

/// ChaCha20-Poly1305 (RFC 8439) under one key. A sealed text is the ciphertext followed by the tag.
package struct ChaCha20Poly1305 {
    package static let keySize: Int = 32
    package static let nonceSize: Int = 12
    package static let tagSize: Int = 16

    private let key: SecretBytes

    package init(key: SecretBytes) throws(CryptoError) {
        guard key.count == Self.keySize else { throw .invalidKey }
        Libraries.startSodium()
        self.key = key
    }

    package func seal(_ plaintext: some ByteString, nonce: [UInt8], associatedData: [UInt8]) -> [UInt8] {
        precondition(nonce.count == Self.nonceSize)
        return [UInt8](count: plaintext.count + Self.tagSize) { output in
            plaintext.withPointer { input in
                _ = key.withPointer {
                    crypto_aead_chacha20poly1305_ietf_encrypt(
                        output.start, nil, input.start, UInt64(input.count), associatedData,
                        UInt64(associatedData.count), nil, nonce, $0.start)
                }
            }
        }
    }

    package func open(_ sealed: some ByteString, nonce: [UInt8], associatedData: [UInt8]) throws -> Block {
        try Block(capacity: max(0, sealed.count - Self.tagSize)) { output in
            try open(sealed, nonce: nonce, associatedData: associatedData, into: output)
            return output.count
        }
    }

    package func openSecret(_ sealed: some ByteString, nonce: [UInt8], associatedData: [UInt8]) throws -> SecretBytes {
        try SecretBytes(count: max(0, sealed.count - Self.tagSize)) {
            try open(sealed, nonce: nonce, associatedData: associatedData, into: $0)
        }
    }

    private func open(
        _ sealed: some ByteString, nonce: [UInt8], associatedData: [UInt8], into output: MutableBytePointer
    ) throws {
        guard nonce.count == Self.nonceSize else { throw CryptoError.authenticationFailed }
        let status: Int32 = sealed.withPointer { input in
            key.withPointer {
                crypto_aead_chacha20poly1305_ietf_decrypt(
                    output.start, nil, nil, input.start, UInt64(input.count), associatedData,
                    UInt64(associatedData.count), nonce, $0.start)
            }
        }
        guard status == 0 else { throw CryptoError.authenticationFailed }
    }
}
