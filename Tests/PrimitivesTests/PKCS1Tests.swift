import Primitives
import TestSupport
import Testing

@Suite struct PKCS1Tests {
    /// A key of 32 bytes FF sums to 1FE0.
    static func encoded(padding: Int, leading: [UInt8] = [9]) -> [UInt8] {
        Array([[0, 2], [UInt8](repeating: 0x80, count: padding), [0], leading, allOnes(32), [0x1F, 0xE0]].joined())
    }

    @Test(arguments: [8, 9, 218], [[], [UInt8(9)]])
    func findsTheKey(padding: Int, leading: [UInt8]) {
        let encoded = SecretBytes(Self.encoded(padding: padding, leading: leading))
        let (message, isValid) = PKCS1.sessionKey(in: encoded, prefixSize: leading.count, keySize: 32)
        #expect(isValid && message.array == leading + allOnes(32))
    }

    @Test func answersEveryFaultWithRandomBytes() {
        let good = Self.encoded(padding: 20)
        var faulty = [Self.encoded(padding: 7), Self.encoded(padding: 20, leading: []), good + [0], [], zeros(64)]
        faulty += (0..<23).map { good.flipped(at: $0, mask: 0x80) }
        faulty += (24..<good.count).map { good.flipped(at: $0) }
        let answers = faulty.map { PKCS1.sessionKey(in: SecretBytes($0), prefixSize: 1, keySize: 32) }
        #expect(answers.allSatisfy { !$0.isValid && $0.message.count == 33 })
        #expect(answers.allSatisfy { $0.message.array.count { $0 == 0xFF } < 10 })
        #expect(Set(answers.map(\.message.array)).count == faulty.count)
    }
}
