extension [UInt8] {
    /// Reads hexadecimal digits in either case. Nil for anything else, or for an odd number of them.
    package init?(hex: some StringProtocol) {
        var digits: [UInt8] = []
        for character in String(hex).utf8 {
            switch character {
            case UInt8(ascii: "0")...UInt8(ascii: "9"): digits.append(character & 15)
            case UInt8(ascii: "A")...UInt8(ascii: "F"), UInt8(ascii: "a")...UInt8(ascii: "f"):
                digits.append(character & 15 + 9)
            default: return nil
            }
        }
        guard digits.count.isMultiple(of: 2) else { return nil }
        self = (0..<digits.count / 2).map { digits[2 * $0] << 4 | digits[2 * $0 + 1] }
    }

    /// Upper-case hexadecimal.
    package var hex: String {
        let digits: [UInt8] = Array("0123456789ABCDEF".utf8)
        return String(unsafeUninitializedCapacity: 2 * count) { text in
            for (index, byte) in enumerated() {
                text[2 * index] = digits[Int(byte >> 4)]
                text[2 * index + 1] = digits[Int(byte & 15)]
            }
            return 2 * count
        }
    }
}
