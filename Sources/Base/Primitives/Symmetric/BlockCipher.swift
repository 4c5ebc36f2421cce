import CGcrypt

/// A block cipher at one key length.
package enum BlockCipher: Sendable, CaseIterable {
    case idea, tripleDES, cast5, blowfish, aes128, aes192, aes256, twofish, camellia128, camellia192, camellia256

    package var keySize: Int {
        switch self {
        case .idea, .cast5, .blowfish, .aes128, .camellia128: 16
        case .tripleDES, .aes192, .camellia192: 24
        case .aes256, .twofish, .camellia256: 32
        }
    }

    package var blockSize: Int { [.idea, .tripleDES, .cast5, .blowfish].contains(self) ? 8 : 16 }

    fileprivate var identifier: gcry_cipher_algos {
        switch self {
        case .idea: GCRY_CIPHER_IDEA
        case .tripleDES: GCRY_CIPHER_3DES
        case .cast5: GCRY_CIPHER_CAST5
        case .blowfish: GCRY_CIPHER_BLOWFISH
        case .aes128: GCRY_CIPHER_AES
        case .aes192: GCRY_CIPHER_AES192
        case .aes256: GCRY_CIPHER_AES256
        case .twofish: GCRY_CIPHER_TWOFISH
        case .camellia128: GCRY_CIPHER_CAMELLIA128
        case .camellia192: GCRY_CIPHER_CAMELLIA192
        case .camellia256: GCRY_CIPHER_CAMELLIA256
        }
    }
}

/// A keyed libgcrypt cipher, which the modes share. Closing it wipes the key schedule.
final class CipherHandle {
    enum Direction { case encrypt, decrypt }

    private(set) var handle: gcry_cipher_hd_t?

    init(_ cipher: BlockCipher, mode: gcry_cipher_modes, key: SecretBytes) throws {
        guard key.count == cipher.keySize else { throw CryptoError.invalidKey }
        Libraries.startGcrypt()
        let identifier = Int32(cipher.identifier.rawValue)
        let opened: gcry_error_t = gcry_cipher_open(&handle, identifier, Int32(mode.rawValue), 0)
        try check(terminateIfDisabled("the cipher " + String(cString: gcry_cipher_algo_name(identifier)), opened))
        // Other programs chose the legacy ciphers' keys, so weak ones are accepted. libgcrypt still reports them.
        try check(gcry_cipher_ctl(handle, Int32(GCRYCTL_SET_ALLOW_WEAK_KEY.rawValue), nil, 1))
        let status: gcry_error_t = key.withPointer { gcry_cipher_setkey(handle, $0.start, $0.count) }
        if gcry_err_code(status) != GPG_ERR_WEAK_KEY { try check(status) }
    }

    deinit { gcry_cipher_close(handle) }

    func start(iv: [UInt8]) throws { try check(gcry_cipher_setiv(handle, iv, iv.count)) }

    func run(_ direction: Direction, on input: some ByteString, into output: MutableBytePointer) throws {
        try input.withPointer { input in
            switch direction {
            case .encrypt: try check(gcry_cipher_encrypt(handle, output.start, output.count, input.start, input.count))
            case .decrypt: try check(gcry_cipher_decrypt(handle, output.start, output.count, input.start, input.count))
            }
        }
    }
}

/// Full-block cipher feedback over a stream. It authenticates nothing.
package final class CFB {
    private let cipher: CipherHandle

    /// Uses an IV of zeros unless `iv` is given.
    package init(_ algorithm: BlockCipher, key: SecretBytes, iv: [UInt8]? = nil) throws {
        cipher = try CipherHandle(algorithm, mode: GCRY_CIPHER_MODE_CFB, key: key)
        guard let iv else { return }
        guard iv.count == algorithm.blockSize else { throw CryptoError.invalidKey }
        try cipher.start(iv: iv)
    }

    package func encrypt(_ parts: [Block]) throws -> Block { try run(.encrypt, on: parts) }
    package func decrypt(_ parts: [Block]) throws -> Block { try run(.decrypt, on: parts) }

    package func decryptSecret(_ ciphertext: some ByteString) throws -> SecretBytes {
        try SecretBytes(count: ciphertext.count) { try cipher.run(.decrypt, on: ciphertext, into: $0) }
    }

    private func run(_ direction: CipherHandle.Direction, on parts: [Block]) throws -> Block {
        try Block(capacity: parts.totalSize) { output in
            try parts.reduce(0) { offset, part in
                try cipher.run(direction, on: part, into: output.dropFirst(offset))
                return offset + part.count
            }
        }
    }
}

/// AES key wrap (RFC 3394). The length of the wrapping key picks AES-128, AES-192 or AES-256.
package enum KeyWrap {
    package static func wrap(_ secret: SecretBytes, under key: SecretBytes) throws -> [UInt8] {
        try [UInt8](count: secret.count + 8) { try cipher(key).run(.encrypt, on: secret, into: $0) }
    }

    package static func unwrap(_ wrapped: [UInt8], under key: SecretBytes) throws -> SecretBytes {
        let cipher: CipherHandle = try cipher(key)
        guard wrapped.count >= 24,
            let secret = try? SecretBytes(
                count: wrapped.count - 8, filling: { try cipher.run(.decrypt, on: wrapped, into: $0) })
        else { throw CryptoError.authenticationFailed }
        return secret
    }

    private static func cipher(_ key: SecretBytes) throws -> CipherHandle {
        let algorithm: BlockCipher = key.count == 16 ? .aes128 : key.count == 24 ? .aes192 : .aes256
        return try CipherHandle(algorithm, mode: GCRY_CIPHER_MODE_AESWRAP, key: key)
    }
}
