import Primitives
import TestSupport
import Testing

/// The streams were made with Python's `zlib` and `bz2`. The deflate stream has PGP 2's window of 8 KiB.
@Suite struct DecompressorTests {
    static let greetings: [(Decompressor.Format, String)] = [
        (.deflate, "cb48cdc9c9d751c840a2b800"), (.zlib, "78dacb48cdc9c9d751c840a2b8004b0706df"),
        (
            .bzip2,
            """
            425a6839314159265359cb52e5670000055100001040040244a0002124310860
            2f1844c715178bb9229c284865a972b380
            """
        ),
    ]

    @Test(arguments: greetings, [1, 5, 1000])
    func readsAStreamAndLeavesWhatFollows(stream: (Decompressor.Format, String), largest: Int) throws {
        let source = BufferedSource(ChoppedSource(hex(stream.1) + "after".bytes, largest: largest))
        let decompressor = try Decompressor(stream.0, from: source)
        #expect(try decompressor.collect(limit: 100)?.text == "hello, hello, hello\n")
        #expect(try decompressor.next() == nil)
        #expect(try source.read(100).text == "after")
    }

    @Test(arguments: [
        (Decompressor.Format.deflate, "0300"), (.zlib, "789c030000000001"), (.bzip2, "425a683917724538509000000000"),
    ])
    func readsAnEmptyStream(format: Decompressor.Format, stream: String) throws {
        #expect(try decompressor(format, hex(stream)).next() == nil)
    }

    /// Three blocks' worth of "a". The input is used up long before the output is.
    @Test(arguments: [
        (Decompressor.Format.deflate, hex("edc13101000000c2a0aceb5fc20cfe4001") + zeros(761) + [0x7C, 0x06]),
        (
            .bzip2,
            hex("425a683931415926535933f825040006084100804020000008200030cc0529a718a02d8280bc5dc914e14240cfe09410")
        ),
    ])
    func givesLongOutputInBlocks(format: Decompressor.Format, stream: [UInt8]) throws {
        let decompressor = try decompressor(format, stream)
        let expected = [UInt8](repeating: 0x61, count: Block.preferredSize)
        for _ in 0..<3 { #expect(try decompressor.next()?.constantTimeEquals(expected) == true) }
        #expect(try decompressor.next() == nil)
    }

    @Test(arguments: greetings)
    func noticesEveryCut(format: Decompressor.Format, stream: String) throws {
        for count in hex(stream).indices {
            let decompressor = try decompressor(format, Array(hex(stream).prefix(count)))
            #expect(throws: DecompressionError.truncated) { try decompressor.drain() }
        }
    }

    /// A reserved block type, a distance before the start, a wrong checksum, a preset dictionary, and no magic.
    @Test(arguments: [
        (Decompressor.Format.deflate, "07"), (.deflate, "030200"), (.zlib, "789c030000000002"),
        (.zlib, "78bb000000010300"),
        (.bzip2, "425a7839"),
    ])
    func keepsRefusingDamage(format: Decompressor.Format, stream: String) throws {
        let decompressor = try decompressor(format, hex(stream))
        for _ in 0..<2 { #expect(throws: DecompressionError.damaged) { try decompressor.next() } }
    }

    @Test(arguments: greetings.dropFirst())
    func checksumsCatchChangedText(format: Decompressor.Format, stream: String) throws {
        for index in hex(stream).indices {
            let text = try? decompressor(format, hex(stream).flipped(at: index, mask: 0x10)).collect(limit: 1 << 20)?
                .text
            #expect(text == nil || text == "hello, hello, hello\n")
        }
    }

    private func decompressor(_ format: Decompressor.Format, _ stream: [UInt8]) throws -> Decompressor {
        try Decompressor(format, from: BufferedSource(MemorySource(stream)))
    }

    /// Each prefix, and each stream with one bit changed, has the same outcome from both libraries.
    @Test(arguments: greetings.prefix(2), [1, 1000])
    func bothInflatersAgree(stream: (Decompressor.Format, String), largest: Int) throws {
        try #require(Decompressor.Inflater.isal.isAvailable)
        let whole = hex(stream.1)
        let changed = whole.indices.flatMap { index in (0..<8).map { whole.flipped(at: index, mask: 1 << $0) } }
        for input in changed + (0...whole.count).map({ Array(whole.prefix($0)) }) {
            let outcomes = Decompressor.Inflater.allCases.map { inflater in
                let source = BufferedSource(ChoppedSource(input, largest: largest))
                return try? Decompressor(stream.0, from: source, by: inflater).collect(limit: 1 << 20)?.array
            }
            #expect(outcomes[0] == outcomes[1], "\(input.hex)")
            #expect(input != whole || outcomes[1] == "hello, hello, hello\n".bytes)
        }
    }
}
