import CSodium

extension [UInt8] {
    /// Reads hexadecimal digits in either case. Fails on anything else, and on an odd number of digits.
    package init?(hex: some StringProtocol) {
        let digits = [UInt8](hex.utf8)
        var isValid = false
        self.init(count: digits.count / 2) { isValid = $0.decodeHex(digits) }
        guard isValid else { return nil }
    }

    /// The bytes in upper-case hexadecimal.
    package var hex: String {
        String(decoding: [UInt8](count: 2 * count + 1) { $0.encodeHex(self) }.dropLast(), as: UTF8.self)
    }
}

extension SecretBytes {
    /// Reads hexadecimal digits as `[UInt8](hex:)` does, in a time that does not depend on their values.
    package init?(hexDigits digits: some ByteString) {
        var isValid = false
        self.init(count: digits.count / 2) { isValid = $0.decodeHex(digits) }
        guard isValid else { return nil }
    }

    /// The bytes in upper-case hexadecimal, written in constant time.
    package var hexDigits: SecretBytes { SecretBytes(count: 2 * count + 1) { $0.encodeHex(self) }.dropLast() }
}

extension MutableBytePointer {
    fileprivate func decodeHex(_ digits: some ByteString) -> Bool {
        digits.withPointer { digits in
            let text: UnsafePointer<CChar> = UnsafeRawPointer(digits.start).assumingMemoryBound(to: CChar.self)
            return sodium_hex2bin(start, count, text, digits.count, nil, nil, nil) == 0
        }
    }

    /// Writes the digits and a final zero byte.
    fileprivate func encodeHex(_ bytes: some ByteString) {
        let text: UnsafeMutablePointer<CChar> = UnsafeMutableRawPointer(start).assumingMemoryBound(to: CChar.self)
        bytes.withPointer { _ = sodium_bin2hex(text, count, $0.start, $0.count) }
        // libsodium writes lower case. Only letters have bit 6, so this clears their bit 5 without a branch.
        for index in 0..<count { start[index] &= ~(start[index] >> 1 & 0x20) }
    }
}
