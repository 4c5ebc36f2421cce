import CArgon2

/// Argon2id, version 0x13 (RFC 9106), at a given cost.
package struct Argon2id: Sendable, Equatable {
    package let passes: UInt32
    package let lanes: UInt32
    package let memoryKiB: UInt32

    package init(passes: UInt32, lanes: UInt32, memoryKiB: UInt32) {
        self.passes = passes
        self.lanes = lanes
        self.memoryKiB = memoryKiB
    }

    package var memoryBytes: Int { Int(memoryKiB) << 10 }

    /// Refuses a cost above 75% of `availableMemory` bytes, so that the kernel has no cause to end a process.
    package func checkFits(availableMemory: Int) throws(CryptoError) {
        guard memoryBytes <= availableMemory / 4 * 3 else {
            throw .notEnoughMemory(needed: memoryBytes, available: availableMemory)
        }
    }

    /// Stretches `password`. The working memory is wiped and freed before this returns.
    package func derive(
        from password: SecretBytes, salt: [UInt8], count: Int, availableMemory: Int
    ) throws -> SecretBytes {
        try checkFits(availableMemory: availableMemory)
        return try SecretBytes(count: count) { key in
            let status: Int32 = password.withPointer { password in
                argon2id_hash_raw(
                    passes, memoryKiB, lanes, password.start, password.count, salt, salt.count, key.start, key.count)
            }
            guard status == ARGON2_OK.rawValue else {
                throw CryptoError.library("Argon2: " + String(cString: argon2_error_message(status)))
            }
        }
    }
}
