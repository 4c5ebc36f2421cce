import Primitives

/// Names a key beyond doubt: 20 bytes in version 4, and 32 after it (RFC 9580, 5.5.4).
package struct Fingerprint: Hashable, Sendable, CustomStringConvertible {
    package let bytes: [UInt8]

    package init?(_ bytes: [UInt8]) {
        guard bytes.count == 20 || bytes.count == 32 else { return nil }
        self.bytes = bytes
    }

    init(from cursor: inout Cursor, count: Int) throws { bytes = try cursor.bytes(count) }

    init(digest: Hash) { bytes = digest.digest() }

    package var keyID: KeyID { KeyID(bytes: Array(bytes.count == 20 ? bytes.suffix(8) : bytes.prefix(8))) }
    package var description: String { bytes.hex }
}

/// Eight bytes of a fingerprint. Two keys can be made to share them.
package struct KeyID: Hashable, Sendable, CustomStringConvertible {
    package let bytes: [UInt8]

    fileprivate init(bytes: [UInt8]) { self.bytes = bytes }

    init(from cursor: inout Cursor) throws { bytes = try cursor.bytes(8) }

    /// Whether the ID is all zeros, which stands for "anyone".
    var isWildcard: Bool { bytes.allSatisfy { $0 == 0 } }
    package var description: String { bytes.hex }
}

/// How a packet, or a user, points to a key.
package enum KeyHandle: Hashable, Sendable, CustomStringConvertible {
    case keyID(KeyID)
    case fingerprint(Fingerprint)

    /// Reads a fingerprint or a long key ID: in any case, with spaces, with or without `0x`.
    package init?(parsing text: String) {
        guard let bytes = [UInt8](typedHex: text) else { return nil }
        if let fingerprint = Fingerprint(bytes) {
            self = .fingerprint(fingerprint)
        } else if bytes.count == 8 {
            self = .keyID(KeyID(bytes: bytes))
        } else {
            return nil
        }
    }

    /// Reads GnuPG's `ID!`, which names one key or subkey alone.
    package init?(parsingExact text: String) {
        guard text.hasSuffix("!") else { return nil }
        self.init(parsing: String(text.dropLast()))
    }

    package var keyID: KeyID {
        switch self {
        case .keyID(let keyID): keyID
        case .fingerprint(let fingerprint): fingerprint.keyID
        }
    }

    package func matches(_ fingerprint: Fingerprint) -> Bool {
        switch self {
        case .keyID(let keyID): keyID == fingerprint.keyID
        case .fingerprint(let own): own == fingerprint
        }
    }

    package var description: String {
        switch self {
        case .keyID(let keyID): keyID.description
        case .fingerprint(let fingerprint): fingerprint.description
        }
    }
}

/// The last four bytes of a key ID. Anyone can make a key that has them within seconds.
package struct ShortKeyID: Sendable {
    private let bytes: [UInt8]

    package init?(parsing text: String) {
        let digits = String(text.dropLast(text.hasSuffix("!") ? 1 : 0))
        guard !digits.contains(" "), let bytes = [UInt8](typedHex: digits), bytes.count == 4 else { return nil }
        self.bytes = bytes
    }

    package func isAmong(_ keys: [PublicKey]) -> Bool {
        keys.contains { $0.fingerprint.keyID.bytes.suffix(4).elementsEqual(bytes) }
    }
}

extension [UInt8] {
    fileprivate init?(typedHex text: String) {
        let digits: String = text.filter { !$0.isWhitespace }
        self.init(hex: digits.dropFirst(digits.lowercased().hasPrefix("0x") ? 2 : 0))
    }
}

extension Fingerprint {
    /// The fingerprint in groups of four digits, for reading aloud. Commands accept it in this form too.
    package var grouped: String {
        let groups: [String] = stride(from: 0, to: bytes.count, by: 2).map { Array(bytes[$0...].prefix(2)).hex }
        let half: Int = groups.count / 2
        return [groups[..<half], groups[half...]].map { $0.joined(separator: " ") }.joined(separator: "  ")
    }
}
