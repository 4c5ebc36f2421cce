import CSodium

/// The kernel's random number generator.
package enum Random {
    /// Random bytes that will be public, such as a salt or a nonce.
    package static func bytes(_ count: Int) -> [UInt8] {
        [UInt8](count: count, filling: fill)
    }

    /// Random bytes for a key.
    package static func secret(_ count: Int) -> SecretBytes {
        SecretBytes(count: count, filling: fill)
    }

    private static func fill(_ buffer: MutableBytePointer) {
        Libraries.startSodium()
        randombytes_buf(buffer.start, buffer.count)
    }
}
