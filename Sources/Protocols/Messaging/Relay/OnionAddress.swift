import Primitives

/// The name of a v3 onion service (Tor's rendezvous specification, "Encoding onion addresses").
enum OnionAddress {
    static let length: Int = 56

    private static let alphabet: [UInt8] = Array("abcdefghijklmnopqrstuvwxyz234567".utf8)

    /// Whether `label`, which comes before `.onion`, is base32 of a key, its checksum and the version 3.
    static func isValid(_ label: Substring) -> Bool {
        let digits: [Int] = label.utf8.compactMap { alphabet.firstIndex(of: $0) }
        guard label.utf8.count == length, digits.count == length else { return false }
        let bytes: [UInt8] = stride(from: 0, to: length, by: 8).flatMap { start in
            digits[start..<start + 8].reduce(0) { $0 << 5 | $1 }.bigEndianBytes(5)
        }
        let version: [UInt8] = [3]
        let digest: [UInt8]? = try? Hash(.sha3x256)
            .update(Array(".onion checksum".utf8)).update(bytes.prefix(32)).update(version).digest()
        return digest.map { $0.prefix(2) + version } == bytes.suffix(3)
    }
}
