import CNettle

/// A number as nettle takes it. Its memory is wiped when it is released.
final class GMPNumber {
    var value: __mpz_struct = __mpz_struct()

    init(_ bytes: some ByteString = [UInt8]()) {
        Libraries.startNettle()
        bytes.withPointer { nettle_mpz_init_set_str_256_u(&value, $0.count, $0.start) }
    }

    deinit { __gmpz_clear(&value) }

    /// Returns the lowest `width` bytes, the highest first, in a time that does not depend on leading zeros. GMP's own
    /// functions skip those. It returns nil unless whoever made the number has written limbs for that many bytes.
    func secret(width: Int) -> SecretBytes? {
        let limbSize: Int = MemoryLayout<mp_limb_t>.size
        guard let limbs = value._mp_d, width <= Int(value._mp_alloc) * limbSize else { return nil }
        defer { extendLifetime(self) }
        return SecretBytes(count: width) { output in
            for index in 0..<width {
                output[width - 1 - index] = UInt8(truncatingIfNeeded: limbs[index / limbSize] >> (index % limbSize * 8))
            }
        }
    }
}
