import Primitives
import TestSupport
import Testing

@testable import SSH

@Suite struct SSHKeyTests {
    /// The first three are the examples of RFC 4251, 5.
    @Test(arguments: [
        ("00", "00000000"), ("09a378f9b2e332a7", "00000008 09a378f9b2e332a7"), ("80", "00000002 0080"),
        ("", "00000000"), ("00007f", "00000001 7f"), ("0000ff00", "00000003 00ff00"),
    ])
    func aNumberTakesTheFewestBytesThatKeepItPositive(number: String, encoded: String) {
        #expect([UInt8].mpint(hex(number)) == hex(encoded))
    }

    @Test func keysThatOpenSSHWouldRefuseAreNotEncoded() {
        #expect(SSHKey(.ed448, point: Array(0..<57)) == nil)
        #expect(SSHKey(.ed25519, point: Array(0..<31)) == nil)
        #expect(SSHKey(.brainpoolP256, point: Array(4..<69)) == nil)
        #expect(SSHKey(.p256, point: Array(4..<68)) == nil)
        #expect(SSHKey(.p256, point: Array(4..<69))?.type == "ecdsa-sha2-nistp256")
        #expect(SSHKey(modulus: [UInt8](repeating: 0xFF, count: 2049), exponent: [3]) == nil)
    }

    @Test func rsaSignsOnlyWithSHA2() throws {
        let key = try #require(SSHKey(modulus: [UInt8](repeating: 0xFF, count: 256), exponent: [1, 0, 1]))
        #expect(try key.algorithm(for: .rsaSHA256).hash == .sha256)
        #expect(try key.algorithm(for: .rsaSHA512).hash == .sha512)
        #expect(throws: SSHError.sha1) { try key.algorithm(for: []) }
        #expect(throws: SSHError.unknownFlags) { try key.algorithm(for: SignatureFlags(rawValue: 3)) }
    }

    @Test func aCommentKeepsNamesAndNothingThatEndsALine() throws {
        let key = try #require(SSHKey(.ed25519, point: Array(0..<32)))
        let name = "Zoë 山田 (work) <z.y+1@example.org>"
        #expect(SSHIdentity(key, comment: name).comment == name)
        #expect(SSHIdentity(key, comment: "a\r\n\0\u{85}\u{2028}\u{202E}\u{200D}\\\"'$`b").comment == "a____________b")
        #expect(SSHIdentity(key, comment: String(repeating: "a", count: 9000)).comment.count == 200)
    }
}

@Suite struct AgentRequestReaderTests {
    @Test(arguments: [0, AgentRequestReader.messageLimit + 1, Int(UInt32.max)])
    func aBadLengthIsRefusedBeforeAnyContents(length: Int) {
        var (reader, input) = (AgentRequestReader(), Block(length.bigEndianBytes(4)))
        #expect(throws: SSHError.badLength(length)) { try reader.read(&input) }
    }

    @Test(arguments: [17, 20, 22, 23, 25, 26, 27] as [UInt8])
    func aSecretInARequestIsNeverKept(type: UInt8) throws {
        var reader = AgentRequestReader()
        for piece in [hex("00000041"), [type] + Array(0..<31), Array(31..<63)] {
            var input = Block(piece)
            #expect(try reader.read(&input) == nil)
        }
        #expect(Mirror(reflecting: reader).descendant("kept") as? [UInt8] == [type])
        var last: Block = [63]
        #expect(try reader.read(&last) == .unsupported)
    }
}
