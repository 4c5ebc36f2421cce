import Primitives

/// A password as the user gave it, typed or in a file. This is the one rule for password files in every front end.
///
/// New data is protected with `secret`. Existing data may come from a program that read the same file in another way,
/// so opening it tries the `candidates`.
package struct Password {
    package let secret: SecretBytes
    /// The whole file, or nil for a password that was typed.
    private let file: SecretBytes?
    private var trimsWhitespace: Bool = false

    package init(typed secret: SecretBytes) {
        self.secret = secret
        file = nil
    }

    /// Takes off what an editor or a shell adds: a byte-order mark, one final line end, and UTF-16 in place of UTF-8.
    /// The Stateless OpenPGP CLI demands `trimmingWhitespace`, which takes off all white space at the end.
    package init(file contents: SecretBytes, trimmingWhitespace: Bool = false) {
        let text: SecretBytes = contents.asText
        secret = trimmingWhitespace ? text.withoutTrailingWhitespace : text.withoutLineEnd
        file = contents
        trimsWhitespace = trimmingWhitespace
    }

    /// The forms in which the password may have been used, none twice.
    var candidates: [SecretBytes] {
        var readings: [SecretBytes] = [secret]
        if let file {
            let text: SecretBytes = file.asText
            // GnuPG takes a file's first line, and stateless programs take all of it, with or without the white space.
            let asLine: [SecretBytes?] = [
                text.withoutLineEnd, text.firstLine, file.firstLine, file, text.withoutLineEnd.fromLatin1,
            ]
            let asWhole: [SecretBytes?] = [file.withoutTrailingWhitespace, file, text.withoutTrailingWhitespace]
            // The attempts on a message are limited, so the readings of the caller's own kind of program come first.
            readings = (trimsWhitespace ? asWhole + asLine : asLine + asWhole).compactMap { $0 }
        }
        readings += [secret.asSetupCode].compactMap { $0 }
        // Older programs took Latin-1 from the terminal.
        return readings.flatMap { reading in
            let trimmed: SecretBytes = reading.withoutTrailingBlanks
            return [reading, trimmed, reading.asLatin1, trimmed.asLatin1].compactMap { $0 }
        }.withoutRepeats
    }
}

extension [Password] {
    /// The candidates of all the passwords, none twice. Each password's likeliest form comes before any other form.
    var candidates: [SecretBytes] {
        let lists: [[SecretBytes]] = map(\.candidates)
        return (lists.compactMap(\.first) + lists.joined()).withoutRepeats
    }
}

extension [SecretBytes] {
    fileprivate var withoutRepeats: [SecretBytes] { reduce(into: []) { if !$0.contains($1) { $0.append($1) } } }
}

extension SecretBytes {
    private static let whitespace: [[UInt8]] =
        (Array(0x09...0x0D) + Array(0x2000...0x200A) + [
            0x20, 0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000,
        ])
        .compactMap { (value: UInt32) in Unicode.Scalar(value).map { Array($0.utf8) } }

    /// The text without any of Unicode's white space at the end.
    package var withoutTrailingWhitespace: SecretBytes {
        var rest: SecretBytes = self
        while let space = Self.whitespace.first(where: { rest.suffix($0.count).constantTimeEquals($0) }) {
            rest = rest.dropLast(space.count)
        }
        return rest
    }

    /// The text without spaces, tabs and line ends at its end.
    fileprivate var withoutTrailingBlanks: SecretBytes {
        dropLast(block.reversed().prefix { $0 == 0x20 || (0x09...0x0D).contains($0) }.count)
    }

    fileprivate var withoutLineEnd: SecretBytes {
        let lineEnd: [UInt8]? = [[0x0D, 0x0A], [0x0A], [0x0D]].first { suffix($0.count).constantTimeEquals($0) }
        return dropLast(lineEnd?.count ?? 0)
    }

    fileprivate var firstLine: SecretBytes { prefix(block.position(of: 0x0A) ?? count) }

    package var hasSeveralLines: Bool { firstLine.count < count }

    /// The text as nine groups of four digits with hyphens between them, or nil unless it is 36 digits however they are
    /// parted. The hyphens belong to the password of a backup from a mail program (Autocrypt Level 1, 4.4.2).
    fileprivate var asSetupCode: SecretBytes? {
        let digits: some Collection<UInt8> = block.lazy.filter { (0x30...0x39).contains($0) }
        guard digits.count == 36, !block.contains(where: \.isLetter) else { return nil }
        return SecretBytes(count: 44) { output in
            for (index, digit) in digits.enumerated() { output[index + index / 4] = digit }
            for group in 1...8 { output[5 * group - 1] = .dash }
        }
    }

    /// The contents of a file in UTF-8, without a byte-order mark.
    package var asText: SecretBytes {
        let decoded: SecretBytes = fromUTF16 ?? self
        return decoded.dropFirst(decoded.block.starts(with: [0xEF, 0xBB, 0xBF]) ? 3 : 0)
    }

    /// The bytes read as Latin-1, or nil if they are UTF-8 already.
    fileprivate var fromLatin1: SecretBytes? { isUTF8 ? nil : Self.utf8(block.lazy.map { UInt16($0) }) }

    /// The text in Latin-1, or nil unless it is UTF-8 within U+0000 to U+00FF.
    fileprivate var asLatin1: SecretBytes? {
        var (size, fits) = (0, isUTF8)
        let converted = SecretBytes(count: count) { output in
            _ = transcode(block.makeIterator(), from: UTF8.self, to: UTF32.self, stoppingOnError: true) { scalar in
                fits = fits && scalar <= 0xFF
                output[size] = UInt8(truncatingIfNeeded: scalar)
                size += 1
            }
        }
        return fits ? converted.prefix(size) : nil
    }

    /// The text in UTF-8, or nil unless it is in UTF-16, as Windows PowerShell's `>` writes it. That is known by its
    /// byte-order mark, or by a zero in every pair.
    private var fromUTF16: SecretBytes? {
        let bytes = block
        guard !bytes.isEmpty, bytes.count.isMultiple(of: 2) else { return nil }
        for high in 0...1 {
            let units: some Collection<UInt16> = (0..<bytes.count / 2).lazy
                .map { UInt16(bytes[2 * $0 + high]) << 8 | UInt16(bytes[2 * $0 + 1 - high]) }
            if units.first == 0xFEFF || units.allSatisfy({ $0 > 0 && $0 <= 0xFF }) { return Self.utf8(units) }
        }
        return nil
    }

    private static func utf8(_ units: some Collection<UInt16>) -> SecretBytes? {
        var count = 0
        var isDamaged = false
        let converted = SecretBytes(count: 3 * units.count) { output in
            isDamaged = transcode(units.makeIterator(), from: UTF16.self, to: UTF8.self, stoppingOnError: true) {
                output[count] = $0
                count += 1
            }
        }
        return isDamaged ? nil : converted.prefix(count)
    }
}

/// The passwords that may open secret keys outside a store. A derivation is slow, so none is run twice.
package final class KeyPasswords {
    package let resources: Resources
    /// The one that last opened a key comes first.
    private var candidates: [SecretBytes]
    /// The keys that have been derived, by their S2K specifier and cipher. A key's subkeys often share one.
    private var derived: [[UInt8]: [(password: SecretBytes, key: SecretBytes)]] = [:]

    package init(_ passwords: [Password], _ resources: Resources) {
        candidates = passwords.candidates
        self.resources = resources
    }

    /// Returns the key, and the password that opened it if it needed one.
    package func unlock(_ packet: SecretKeyPacket) throws -> (key: SecretKey, password: SecretBytes?) {
        guard packet.needsPassword else { return (try packet.unlock(with: nil, resources), nil) }
        guard let key = try first(by: { try open(packet, with: $0) }) else {
            throw OpenPGPError.lockedKey(packet.publicKey.fingerprint)
        }
        return (key, candidates.first)
    }

    /// Gives `attempt` the known passwords, or else the forms of a `typed` one, until it has a result. The password
    /// that succeeds is tried first from then on.
    package func first<Value>(typed: Password? = nil, by attempt: (SecretBytes) throws -> Value?) throws -> Value? {
        for password in typed?.candidates ?? candidates {
            guard let value = try attempt(password) else { continue }
            candidates = [password] + candidates.filter { $0 != password }
            return value
        }
        return nil
    }

    /// Returns nil if the password is wrong.
    package func open(_ packet: SecretKeyPacket, with password: SecretBytes) throws -> SecretKey? {
        try packet.secretKey { stringToKey, cipher in
            let name: [UInt8] = stringToKey.bytes + [cipher.id]
            if let known = derived[name]?.first(where: { $0.password == password }) { return known.key }
            let key: SecretBytes = try stringToKey.deriveKey(from: password, for: cipher, resources)
            derived[name, default: []].append((password, key))
            return key
        }
    }
}
