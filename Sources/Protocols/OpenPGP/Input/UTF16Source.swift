import Primitives

/// Converts UTF-16 text to UTF-8. Nothing is guessed or replaced, since the text may be signed.
final class UTF16Source: Source {
    private let input: Lookahead
    private let isBigEndian: Bool

    init(_ input: Lookahead, isBigEndian: Bool) {
        self.input = input
        self.isBigEndian = isBigEndian
    }

    func next() throws -> Block? {
        // Editors and shells add a line end of one byte.
        guard try input.byte(at: 1) != nil else {
            guard try input.byte(at: 0)?.isBlankOrLineEnd ?? true else { throw InputError.damagedUTF16 }
            return nil
        }
        _ = try input.byte(at: 3)
        let bytes: Block = try input.available().prefix(Block.preferredSize / 2)
        var count: Int = bytes.count / 2
        if count > 1, UTF16.isLeadSurrogate(bytes.withPointer { unit(count - 1, of: $0) }) { count -= 1 }
        input.advance(2 * count)
        return try Block(capacity: 3 * count) { output in
            var written: Int = 0
            let failed: Bool = bytes.withPointer { bytes in
                let units: some Sequence<UInt16> = (0..<count).lazy.map { self.unit($0, of: bytes) }
                return transcode(units.makeIterator(), from: UTF16.self, to: UTF8.self, stoppingOnError: true) {
                    output[written] = $0
                    written += 1
                }
            }
            guard !failed else { throw InputError.damagedUTF16 }
            return written
        }
    }

    private func unit(_ index: Int, of bytes: BytePointer) -> UInt16 {
        let value = UInt16(bytes.start[2 * index]) << 8 | UInt16(bytes.start[2 * index + 1])
        return isBigEndian ? value : value.byteSwapped
    }
}
