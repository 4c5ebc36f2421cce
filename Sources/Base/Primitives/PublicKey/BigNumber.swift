import CGcrypt

/// A natural number in libgcrypt's memory, for checking key material. It stays within one call on one thread.
/// A modulus of zero ends the process, so callers check ranges first.
final class BigNumber {
    let handle: gcry_mpi_t?

    /// Takes over a number that libgcrypt made.
    init(owning handle: gcry_mpi_t?) { self.handle = handle }

    /// Makes a number, which `fill` sets.
    convenience init(filling fill: (gcry_mpi_t?) -> Void) {
        Libraries.startGcrypt()
        self.init(owning: gcry_mpi_snew(0))
        fill(handle)
    }

    /// Reads big-endian bytes.
    convenience init(_ bytes: some ByteString) throws(CryptoError) {
        Libraries.startGcrypt()
        var handle: gcry_mpi_t?
        guard bytes.withPointer({ gcry_mpi_scan(&handle, GCRYMPI_FMT_USG, $0.start, $0.count, nil) }) == 0 else {
            throw .invalidKey
        }
        self.init(owning: handle)
        // Counting the bits drops leading zeros, which libgcrypt's division cannot handle.
        _ = bitCount
    }

    /// Returns the leftmost `limit` bits of a digest, as DSA and ECDSA take it (FIPS 186-4, 4.6 and 6.4).
    static func leftmost(_ limit: Int, bitsOf digest: [UInt8]) throws(CryptoError) -> BigNumber {
        let kept: ArraySlice<UInt8> = digest.prefix((limit + 7) / 8)
        let number = try BigNumber(kept)
        return BigNumber { gcry_mpi_rshift($0, number.handle, UInt32(max(0, 8 * kept.count - limit))) }
    }

    deinit { gcry_mpi_release(handle) }

    var bitCount: Int { Int(gcry_mpi_get_nbits(handle)) }
    var size: Int { (bitCount + 7) / 8 }
    var isOdd: Bool { gcry_mpi_test_bit(handle, 0) != 0 }
    var isOne: Bool { bitCount == 1 }

    /// The number minus one. The number must be positive.
    var predecessor: BigNumber { BigNumber { gcry_mpi_sub_ui($0, handle, 1) } }

    func isPositive(below limit: BigNumber) -> Bool { bitCount > 0 && self < limit }

    /// Whether the number lies in 2...p - 2: an element modulo `p` other than those of order one and two.
    func isNontrivial(modulo p: BigNumber) -> Bool { bitCount > 1 && self < p.predecessor }

    func power(_ exponent: BigNumber, modulo modulus: BigNumber) -> BigNumber {
        BigNumber { gcry_mpi_powm($0, handle, exponent.handle, modulus.handle) }
    }

    /// Returns nil if the number shares a factor with `modulus`, which must be odd and above one.
    func inverse(modulo modulus: BigNumber) -> BigNumber? {
        let reduced: BigNumber = self % modulus
        let inverse = BigNumber { _ = gcry_mpi_invm($0, reduced.handle, modulus.handle) }
        return (inverse * reduced % modulus).isOne ? inverse : nil
    }

    /// Returns the number in big-endian bytes, with zeros in front to fill `width` bytes.
    func secret(width: Int = 1) -> SecretBytes {
        let count: Int = size
        return SecretBytes(count: max(width, count)) { output in
            _ = gcry_mpi_print(GCRYMPI_FMT_USG, output.dropFirst(output.count - count).start, count, nil, handle)
        }
    }

    /// Returns what `secret(width:)` does, for a number that is public.
    func bytes(width: Int = 1) -> [UInt8] { [UInt8](revealing: secret(width: width)) }

    static func * (left: BigNumber, right: BigNumber) -> BigNumber {
        BigNumber { gcry_mpi_mul($0, left.handle, right.handle) }
    }

    static func % (number: BigNumber, modulus: BigNumber) -> BigNumber {
        BigNumber { gcry_mpi_mod($0, number.handle, modulus.handle) }
    }
}

extension BigNumber: Comparable {
    static func == (left: BigNumber, right: BigNumber) -> Bool { gcry_mpi_cmp(left.handle, right.handle) == 0 }
    static func < (left: BigNumber, right: BigNumber) -> Bool { gcry_mpi_cmp(left.handle, right.handle) < 0 }
}
