import CGcrypt
import CNettle
import CSodium

/// Authenticated encryption under one key. A sealed text is the ciphertext followed by a 16-byte tag. If the tag is
/// wrong, opening throws `CryptoError.authenticationFailed` and releases nothing.
package final class AEAD {
    package enum Mode: Sendable, CaseIterable {
        case eax, ocb, gcm

        package var nonceSize: Int {
            switch self {
            case .eax: 16
            case .ocb: 15
            case .gcm: 12
            }
        }

        fileprivate var identifier: gcry_cipher_modes {
            switch self {
            case .eax: GCRY_CIPHER_MODE_EAX
            case .ocb: GCRY_CIPHER_MODE_OCB
            case .gcm: GCRY_CIPHER_MODE_GCM
            }
        }
    }

    package static let tagSize: Int = 16
    private static let blockSize: Int = 16

    private let cipher: CipherHandle
    /// The replacement for libgcrypt's GCM encryption in FIPS mode, in which every cipher but AES is disabled.
    private let sealer: NettleGCM?

    package init(_ algorithm: BlockCipher = .aes256, _ mode: Mode, key: SecretBytes) throws {
        guard algorithm.blockSize == Self.blockSize else { throw CryptoError.invalidKey }
        cipher = try CipherHandle(algorithm, mode: mode.identifier, key: key)
        sealer = mode == .gcm && Libraries.isInFIPSMode ? try NettleGCM(key: key) : nil
    }

    /// Seals the concatenation of `parts`, without joining them first.
    package func seal(_ parts: [Block], nonce: [UInt8], associatedData: [UInt8]) throws -> Block {
        if let sealer { return try sealer.seal(parts.joinedBlock, nonce: nonce, associatedData: associatedData) }
        let count: Int = parts.totalSize
        return try Block(capacity: count + Self.tagSize) { output in
            try run(.encrypt, on: parts, nonce: nonce, associatedData: associatedData, into: output)
            try check(gcry_cipher_gettag(cipher.handle, output.dropFirst(count).start, Self.tagSize))
            return output.count
        }
    }

    package func sealSecret(_ secret: SecretBytes, nonce: [UInt8], associatedData: [UInt8]) throws -> [UInt8] {
        [UInt8](revealing: try seal([secret.block], nonce: nonce, associatedData: associatedData))
    }

    package func open(_ parts: [Block], nonce: [UInt8], associatedData: [UInt8]) throws -> Block {
        try Block(capacity: max(0, parts.totalSize - Self.tagSize)) { output in
            try open(parts, nonce: nonce, associatedData: associatedData, into: output)
            return output.count
        }
    }

    package func openSecret(_ sealed: [UInt8], nonce: [UInt8], associatedData: [UInt8]) throws -> SecretBytes {
        try SecretBytes(count: max(0, sealed.count - Self.tagSize)) {
            try open([Block(sealed)], nonce: nonce, associatedData: associatedData, into: $0)
        }
    }

    private func open(_ parts: [Block], nonce: [UInt8], associatedData: [UInt8], into output: MutableBytePointer) throws
    {
        var queue = BlockQueue(parts)
        guard queue.count >= Self.tagSize else { throw CryptoError.authenticationFailed }
        try run(.decrypt, on: queue.take(output.count), nonce: nonce, associatedData: associatedData, into: output)
        let tag: Block = queue.take(Self.tagSize).joinedBlock
        guard tag.withPointer({ gcry_cipher_checktag(cipher.handle, $0.start, $0.count) }) == 0 else {
            throw CryptoError.authenticationFailed
        }
    }

    /// OCB takes only whole blocks before the last call, so a block that spans two parts is joined first.
    private func run(
        _ direction: CipherHandle.Direction, on parts: [Block], nonce: [UInt8], associatedData: [UInt8],
        into output: MutableBytePointer
    ) throws {
        try check(gcry_cipher_ctl(cipher.handle, Int32(GCRYCTL_RESET.rawValue), nil, 0))
        try cipher.start(iv: nonce)
        try check(gcry_cipher_authenticate(cipher.handle, associatedData, associatedData.count))
        var queue = BlockQueue(parts)
        var output: MutableBytePointer = output
        while queue.count > max(queue.contiguousSize, Self.blockSize) {
            let whole: Int = max(queue.contiguousSize / Self.blockSize, 1) * Self.blockSize
            try cipher.run(direction, on: queue.take(whole).joinedBlock, into: output)
            output = output.dropFirst(whole)
        }
        try check(gcry_cipher_ctl(cipher.handle, Int32(GCRYCTL_FINALIZE.rawValue), nil, 0))
        try cipher.run(direction, on: queue.take(queue.count).joinedBlock, into: output)
    }
}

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
        guard let context = WipedHeap.allocate(Int(algorithm.context_size)) else {
            UnrecoverableError.outOfMemory.terminate()
        }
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
