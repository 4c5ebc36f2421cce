import Primitives
import TestSupport
import Testing

@Suite struct BlockTests {
    let block: Block = [1, 2, 3, 2]

    @Test func slicesCountFromZero() {
        let slice = block.dropFirst().dropLast()
        #expect(slice.array == [2, 3] && slice[0] == 2 && slice.indices == 0..<2)
        #expect(block.prefix(1).array == [1] && block.suffix(1).array == [2])
    }

    @Test func slicingClamps() {
        #expect(block.prefix(.max).count == 4 && block.suffix(.max).count == 4 && block.dropFirst(.min).count == 4)
        #expect(block.prefix(-1).isEmpty && block.dropFirst(5).isEmpty && block.dropLast(.max).isEmpty)
    }

    @Test func findsBytes() {
        #expect(block.position(of: 2) == 1 && block.position(of: 2, from: 2) == 3)
        #expect(block.prefix(2).position(of: 3) == nil && block.position(of: 2, from: 9) == nil)
    }

    @Test func joinsAnyBytes() {
        #expect(Block(joining: ["a".bytes, "".secret, "b".secret, Block("c".bytes)]).text == "abc")
    }

    @Test func aSliceKeepsItsBufferFromReuse() {
        let slice = Block(allOnes(Block.preferredSize)).suffix(2)
        for _ in 0..<4 { #expect(Block(zeros(Block.preferredSize)).isAllZeros) }
        Block.wipeSpareBuffers()
        #expect(slice.array == [0xFF, 0xFF])
    }
}

@Suite struct CursorTests {
    @Test func readsFields() throws {
        var cursor = Cursor(hex("01 0203 fffffffe 000002 aabb cc ddee"))
        #expect(try cursor.byte() == 1)
        #expect(try cursor.integer(UInt16.self) == 0x0203)
        #expect(try cursor.length(width: 4) == 0xFFFF_FFFE)
        #expect(try cursor.field(lengthWidth: 3).array == [0xAA, 0xBB])
        #expect(try cursor.secret(1).array == [0xCC])
        #expect(cursor.rest().array == [0xDD, 0xEE])
        #expect(cursor.isAtEnd)
    }

    @Test func throwsPastTheEnd() {
        var cursor = Cursor(hex("05 aabb"))
        for count in [4, -1, .max, .min] { #expect(throws: Cursor.Truncated.self) { try cursor.bytes(count) } }
        #expect(throws: Cursor.Truncated.self) { try cursor.integer(UInt32.self) }
        #expect(cursor.remaining.count == 3)
        #expect(throws: Cursor.Truncated.self) { try cursor.field(lengthWidth: 1) }
    }

    @Test func writesWhatItReads() {
        #expect(0x0102.bigEndianBytes(4) == [0, 0, 1, 2] && UInt64.max.bigEndianBytes(8) == allOnes(8))
        #expect(hex("aabb").prefixed(lengthWidth: 2) == hex("0002aabb"))
    }
}

@Suite struct SecretBytesTests {
    @Test func neverPrints() {
        let secret = "hunter2".secret
        var dumped = ""
        dump(secret, to: &dumped)
        #expect(
            ["\(secret)", String(reflecting: secret), "\([secret])", dumped] == [
                "<secret>", "<secret>", "[<secret>]", "- <secret>\n",
            ])
    }

    @Test(arguments: [1, 64, 65, 256, 2048, 2049])
    func reusedMemoryIsWiped(count: Int) {
        for _ in 0..<50 {
            #expect(SecretBytes(allOnes(count)).count == count)
            #expect(SecretBytes(count: count) { _ in }.isAllZeros)
        }
    }

    @Test func comparesContents() {
        #expect("abc".secret == "xabc".secret.dropFirst() && "".secret == "".secret)
        #expect("abc".secret != "abd".secret && "abc".secret != "ab".secret)
    }

    @Test func reshapes() {
        let number = secret(hex: "0102")
        #expect(number.reversed().array == [2, 1] && number.suffix(1).array == [2] && number.dropLast().array == [1])
        #expect(number.leftPadded(to: 3).array == [0, 1, 2] && number.leftPadded(to: 1) == number)
    }

    @Test func randomBytesDiffer() {
        #expect(Random.secret(16) != Random.secret(16) && Random.bytes(16) != Random.bytes(16))
    }
}

@Suite struct ByteTextTests {
    @Test(arguments: [
        (0, "0 bytes"), (1, "1 byte"), (1023, "1023 bytes"), (1024, "1 KiB"), (512 << 20, "512 MiB"),
        (3 << 29, "1.5 GiB"),
        (Int.max, "8 EiB"),
    ])
    func printsSizes(bytes: Int, text: String) {
        #expect(ByteCount(bytes).description == text)
    }

    @Test func hexadecimalRoundTrips() {
        #expect([UInt8](hex: "00aBFf")?.hex == "00ABFF")
        #expect([UInt8](hex: counting(256).hex) == counting(256))
        #expect([UInt8](hex: "")?.hex == "")
    }

    @Test(arguments: ["a", "0g", "0x00", "00 11", "\u{FF11}\u{FF12}"])
    func refusesWhatIsNotHexadecimal(text: String) {
        #expect([UInt8](hex: text) == nil)
    }
}
