import Primitives

/// One character of armor, seen through whatever mail, JSON or a word processor made of it.
struct ArmorSymbol {
    enum Kind {
        case digit, equals, lineEnd, blank, invisible, dash, quote, colon, other
        /// `=` at the end of a line: padding, or a soft line break of quoted-printable.
        case finalEquals
    }

    let kind: Kind
    /// The character in ASCII, where it is a digit.
    let byte: UInt8
    /// How many bytes of input the symbol takes.
    let length: Int
    let repair: Repair?

    static let plainEquals: ArmorSymbol = ArmorSymbol(kind: .equals, byte: .equals, length: 1, repair: nil)

    /// Whether a word goes on across the symbol.
    var isHidden: Bool { kind == .invisible || kind == .finalEquals }
    /// Whether the symbol may stand between words.
    var isSpacing: Bool { isHidden || kind == .blank || kind == .lineEnd || kind == .quote }
}

/// A byte or a code point, with any escape undone.
private struct Unit {
    var value: UInt32
    var length: Int = 1
    var repair: Repair?
}

extension Lookahead {
    /// Returns the symbol that starts at `offset`, or nil at the end.
    func symbol(at offset: Int = 0) throws -> ArmorSymbol? {
        guard let first = try byte(at: offset) else { return nil }
        if Base64.isDigit(first) { return ArmorSymbol(kind: .digit, byte: first, length: 1, repair: nil) }
        if let length = try softBreakLength(at: offset) {
            return ArmorSymbol(kind: .finalEquals, byte: first, length: length, repair: nil)
        }
        guard let unit = try character(at: offset) else { return nil }
        if unit.value == UInt8.carriageReturn { return try lineEnd(from: unit, at: offset) }
        let (kind, repair): (ArmorSymbol.Kind, Repair?) = Self.classify(unit.value)
        let byte = UInt8(truncatingIfNeeded: unit.value)
        return ArmorSymbol(kind: kind, byte: byte, length: unit.length, repair: unit.repair ?? repair)
    }

    /// Works like `symbol`, but tells a checksum such as `=3Dab` from quoted-printable by the END line after it.
    func symbolMindingChecksum(at offset: Int = 0) throws -> ArmorSymbol? {
        let symbol: ArmorSymbol? = try symbol(at: offset)
        return try symbol?.repair == .quotedPrintable && isBeforeEndLine(digits: 4, at: offset + 1)
            ? .plainEquals : symbol
    }

    /// Returns the length of the LF or CRLF at `offset`, or nil if there is none.
    func lineEndLength(at offset: Int) throws -> Int? {
        let returns: Int = try byte(at: offset) == .carriageReturn ? 1 : 0
        return try byte(at: offset + returns) == .lineFeed ? returns + 1 : nil
    }

    private func isBeforeEndLine(digits: Int, at start: Int) throws -> Bool {
        var (offset, missing): (Int, Int) = (start, digits)
        for _ in 0..<256 {
            guard let symbol = try symbol(at: offset) else { return missing == 0 }
            if missing > 0, symbol.kind == .digit {
                missing -= 1
            } else if missing > 0 ? !symbol.isHidden : !symbol.isSpacing {
                return missing == 0 && symbol.kind == .dash
            }
            offset += symbol.length
        }
        return false
    }

    private func softBreakLength(at offset: Int) throws -> Int? {
        try byte(at: offset) == .equals ? lineEndLength(at: offset + 1).map { $0 + 1 } : nil
    }

    private static func classify(_ value: UInt32) -> (ArmorSymbol.Kind, Repair?) {
        switch Unicode.Scalar(value) ?? "?" {
        case "\n": (.lineEnd, nil)
        case "\u{85}", "\u{2028}", "\u{2029}": (.lineEnd, .lineEnds)
        case " ", "\t": (.blank, nil)
        case "\u{B}", "\u{C}", "\u{A0}", "\u{2000}"..."\u{200A}", "\u{202F}", "\u{3000}": (.blank, .oddSpaces)
        case "\u{AD}", "\u{200B}"..."\u{200F}", "\u{2060}": (.invisible, .oddSpaces)
        case "\u{FEFF}": (.invisible, .byteOrderMark)
        case "-": (.dash, nil)
        case "\u{2010}"..."\u{2015}", "\u{2212}": (.dash, .typographicDashes)
        case ">", "|": (.quote, .quoting)
        case "=": (.equals, nil)
        case ":": (.colon, nil)
        default: (UInt8(exactly: value).map(Base64.isDigit) == true ? .digit : .other, nil)
        }
    }

    /// Reads a CR, a CRLF, or the CRCRLF of a file that was converted twice.
    private func lineEnd(from first: Unit, at offset: Int) throws -> ArmorSymbol {
        var length: Int = first.length
        for returns in 1...3 {
            guard let unit = try unit(at: offset + length) else { break }
            length += unit.length
            if unit.value == UInt8.lineFeed {
                let repair: Repair? = first.repair ?? (returns > 1 ? .lineEnds : nil)
                return ArmorSymbol(kind: .lineEnd, byte: .lineFeed, length: length, repair: repair)
            }
            guard unit.value == UInt8.carriageReturn else { break }
        }
        return ArmorSymbol(kind: .lineEnd, byte: .lineFeed, length: first.length, repair: first.repair ?? .lineEnds)
    }

    /// Reads a code point of up to three bytes of UTF-8. Any other byte stands for itself, as in Latin-1.
    private func character(at offset: Int) throws -> Unit? {
        guard let lead = try unit(at: offset) else { return nil }
        guard (0xC2...0xEF).contains(lead.value) else { return lead }
        var whole = Unit(value: lead.value & 0x1F, length: lead.length, repair: lead.repair)
        for _ in 0..<(lead.value < 0xE0 ? 1 : 2) {
            whole.length += try softBreakLength(at: offset + whole.length) ?? 0
            guard let next = try unit(at: offset + whole.length), next.value >> 6 == 2 else { return lead }
            whole.value = whole.value << 6 | next.value & 0x3F
            whole.length += next.length
        }
        return whole
    }

    private func unit(at offset: Int) throws -> Unit? {
        guard let first = try byte(at: offset) else { return nil }
        if first == .equals, let value = try hexNumber(at: offset + 1, digits: 2) {
            return Unit(value: value, length: 3, repair: .quotedPrintable)
        }
        return try (first == .backslash ? escape(at: offset) : nil) ?? Unit(value: UInt32(first))
    }

    /// Reads an escape of JSON or C, which may itself have been escaped again.
    private func escape(at offset: Int) throws -> Unit? {
        var length = 1
        while length < 4, try byte(at: offset + length) == .backslash { length += 1 }
        guard let letter = try byte(at: offset + length) else { return nil }
        let value: UInt32?
        switch Unicode.Scalar(letter) {
        case "n": value = 0x0A
        case "r": value = 0x0D
        case "t": value = 0x09
        case "/", "=", " ", "\n", "\r": value = UInt32(letter)
        case "u":
            value = try hexNumber(at: offset + length + 1, digits: 4)
            length += 4
        default: value = nil
        }
        return value.map { Unit(value: $0, length: length + 1, repair: .escapes) }
    }

    private func hexNumber(at offset: Int, digits: Int) throws -> UInt32? {
        var number: UInt32 = 0
        for index in offset..<offset + digits {
            guard let value = try byte(at: index)?.hexValue else { return nil }
            number = number << 4 | UInt32(value)
        }
        return number
    }
}
