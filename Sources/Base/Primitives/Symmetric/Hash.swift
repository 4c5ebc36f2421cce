import CGcrypt

/// A running hash.
package final class Hash {
    package enum Algorithm: Sendable, CaseIterable {
        case md5, sha1, ripemd160, sha224, sha256, sha384, sha512, sha3x256, sha3x512
        /// OpenPGP's armor checksum (RFC 9580, 6.1), which is not a cryptographic hash.
        case crc24

        package var digestSize: Int { Int(gcry_md_get_algo_dlen(identifier)) }

        /// FIPS mode disables some algorithms, and using one of those ends the program.
        package var isAvailable: Bool { testStatus == 0 }
        private var testStatus: gcry_error_t {
            gcry_md_algo_info(identifier, Int32(GCRYCTL_TEST_ALGO.rawValue), nil, nil)
        }

        /// Hashes one message that is not secret.
        package func digest(of message: [UInt8]) -> [UInt8] {
            _ = terminateIfDisabled(name, testStatus)
            return [UInt8](count: digestSize) { gcry_md_hash_buffer(identifier, $0.start, message, message.count) }
        }

        /// libgcrypt's name for the algorithm.
        var name: String { String(cString: gcry_md_algo_name(identifier)) }

        var identifier: Int32 {
            let algorithm: gcry_md_algos =
                switch self {
                case .md5: GCRY_MD_MD5
                case .sha1: GCRY_MD_SHA1
                case .ripemd160: GCRY_MD_RMD160
                case .sha224: GCRY_MD_SHA224
                case .sha256: GCRY_MD_SHA256
                case .sha384: GCRY_MD_SHA384
                case .sha512: GCRY_MD_SHA512
                case .sha3x256: GCRY_MD_SHA3_256
                case .sha3x512: GCRY_MD_SHA3_512
                case .crc24: GCRY_MD_CRC24_RFC2440
                }
            Libraries.startGcrypt()
            return Int32(algorithm.rawValue)
        }
    }

    package let algorithm: Algorithm
    private var handle: gcry_md_hd_t?

    package init(_ algorithm: Algorithm) throws {
        self.algorithm = algorithm
        try check(terminateIfDisabled(algorithm.name, gcry_md_open(&handle, algorithm.identifier, 0)))
    }

    /// Starts an HMAC (RFC 2104) under `key`.
    package init(hmac algorithm: Algorithm, key: some ByteString) throws {
        self.algorithm = algorithm
        let opened: gcry_error_t = gcry_md_open(&handle, algorithm.identifier, GCRY_MD_FLAG_HMAC.rawValue)
        try check(terminateIfDisabled(algorithm.name, opened))
        let status: gcry_error_t = key.withPointer { gcry_md_setkey(handle, $0.start, $0.count) }
        try check(terminateIfDisabled("HMAC with a key of \(key.count) bytes", status))
    }

    /// Starts from a copy of the state of `other`.
    package init(continuing other: Hash) throws {
        algorithm = other.algorithm
        try check(gcry_md_copy(&handle, other.handle))
    }

    deinit { gcry_md_close(handle) }

    @discardableResult
    package func update(_ bytes: some ByteString) -> Hash {
        bytes.withPointer { gcry_md_write(handle, $0.start, $0.count) }
        return self
    }

    /// Ends the hash. Nothing may be added afterwards.
    package func digest() -> [UInt8] { [UInt8](count: algorithm.digestSize, filling: readDigest) }

    /// Ends a hash whose result is a key.
    package func secretDigest() -> SecretBytes {
        SecretBytes(count: algorithm.digestSize, filling: readDigest)
    }

    private func readDigest(into output: MutableBytePointer) {
        output.start.update(from: gcry_md_read(handle, 0), count: output.count)
    }
}
