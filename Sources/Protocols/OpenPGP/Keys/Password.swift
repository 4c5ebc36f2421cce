import Primitives

extension SecretBytes {
    /// The forms in which this password may have been used, the likeliest first: as it is, without the white space
    /// at its end, and in Latin-1, which older programs took from the terminal.
    package var spellings: [SecretBytes] {
        var forms: [SecretBytes] = []
        for form in [self, trimmed, latin1, trimmed.latin1] {
            if let form, !forms.contains(form) { forms.append(form) }
        }
        return forms
    }

    /// Without spaces, tabs and line ends at the end.
    package var trimmed: SecretBytes {
        dropLast(block.reversed().prefix { $0 == 0x20 || (0x09...0x0D).contains($0) }.count)
    }

    /// Nil unless this is UTF-8 within U+0000 to U+00FF.
    private var latin1: SecretBytes? {
        var length: Int = 0
        var cursor = Cursor(self)
        let converted: SecretBytes? = try? SecretBytes(count: count) { output in
            while !cursor.isAtEnd {
                let lead: UInt8 = try cursor.byte()
                if lead < 0x80 {
                    output[length] = lead
                } else {
                    let trail: UInt8 = try cursor.byte()
                    guard lead & 0xFE == 0xC2, trail & 0xC0 == 0x80 else { throw OpenPGPError.notText }
                    output[length] = lead << 6 | trail & 0x3F
                }
                length += 1
            }
        }
        return converted?.prefix(length)
    }
}

extension SecretBytes {
    private static let whitespace: [[UInt8]] =
        (Array(0x09...0x0D) + Array(0x2000...0x200A) + [
            0x20, 0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000,
        ])
        .compactMap { (value: UInt32) in Unicode.Scalar(value).map { Array($0.utf8) } }

    /// Without any of Unicode's white space at the end.
    package var withoutTrailingWhitespace: SecretBytes {
        var rest: SecretBytes = self
        while let space = Self.whitespace.first(where: { rest.suffix($0.count).constantTimeEquals($0) }) {
            rest = rest.dropLast(space.count)
        }
        return rest
    }

}
