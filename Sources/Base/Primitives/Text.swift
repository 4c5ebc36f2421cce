extension ByteString {
    /// Whether the bytes are UTF-8 (RFC 3629). They are checked in place, so they may be secret.
    package var isUTF8: Bool { wholeCharactersSize == count }

    /// The number of bytes before a last character that is cut short, or nil if no further bytes can make this UTF-8.
    fileprivate var wholeCharactersSize: Int? {
        withPointer { bytes in
            let buffer = UnsafeBufferPointer(start: bytes.start, count: bytes.count)
            do throws(UTF8.ValidationError) {
                _ = try UTF8Span(validating: buffer.span)
                return bytes.count
            } catch {
                let isCutShort: Bool = error.kind == .truncatedScalar && error.byteOffsets.upperBound == bytes.count
                return isCutShort ? error.byteOffsets.lowerBound : nil
            }
        }
    }
}

/// Checks a stream of UTF-8 whose blocks may end in the middle of a character.
package struct UTF8Stream {
    private var unfinishedCharacter: Block = []

    package init() {}

    /// Whether the stream may end here.
    package var isBetweenCharacters: Bool { unfinishedCharacter.isEmpty }

    /// Returns the whole characters that `block` adds to the stream, or nil if the stream is not UTF-8.
    package mutating func characters(adding block: Block) -> Block? {
        let bytes: Block = isBetweenCharacters ? block : Block(joining: [unfinishedCharacter, block])
        guard let size = bytes.wholeCharactersSize else { return nil }
        unfinishedCharacter = bytes.dropFirst(size)
        return bytes.prefix(size)
    }
}

extension String {
    /// Whether it has a control character, or one that changes the direction of what follows.
    package var hasControls: Bool {
        unicodeScalars.contains { $0.properties.generalCategory == .control || $0.properties.isBidiControl }
    }

    /// Returns whether the bytes of `part` occur in it.
    package func containsBytes(of part: String) -> Bool {
        part.isEmpty || utf8.indices.contains { utf8[$0...].starts(with: part.utf8) }
    }
}
