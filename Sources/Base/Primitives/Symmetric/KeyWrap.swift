import CGcrypt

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
