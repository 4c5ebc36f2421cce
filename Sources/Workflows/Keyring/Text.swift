import Primitives

extension String {
    /// Whether it has a control character, or one that changes the direction of what follows.
    package var hasControls: Bool {
        unicodeScalars.contains { $0.properties.generalCategory == .control || $0.properties.isBidiControl }
    }

    func holds(_ part: String) -> Bool {
        part.isEmpty || utf8.indices.contains { utf8[$0...].starts(with: part.utf8) }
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
