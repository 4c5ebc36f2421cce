import CGcrypt

/// Full-block cipher feedback over a stream. It authenticates nothing.
package final class CFB {
    private let cipher: CipherHandle

    /// Without an `iv`, all zeros.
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
        try Block(capacity: parts.byteCount) { output in
            try parts.reduce(0) { offset, part in
                try cipher.run(direction, on: part, into: output.dropFirst(offset))
                return offset + part.count
            }
        }
    }
}
