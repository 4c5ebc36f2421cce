import TestSupport
import Testing

@testable import Primitives

@Suite struct AEADTests {
    struct Vector {
        let mode: AEAD.Mode
        let key: String
        let nonce: String
        var header = ""
        var plaintext = ""
        let sealed: String
    }

    /// From RFC 7253, A; the GCM specification, cases 1 and 2; and the EAX paper.
    static let vectors = [
        Vector(
            mode: .ocb, key: "000102030405060708090a0b0c0d0e0f", nonce: "bbaa99887766554433221100",
            sealed: "785407bfffc8ad9edcc5520ac9111ee6"),
        Vector(
            mode: .ocb, key: "000102030405060708090a0b0c0d0e0f", nonce: "bbaa99887766554433221102",
            header: "0001020304050607", sealed: "81017f8203f081277152fade694a0a00"),
        Vector(
            mode: .ocb, key: "000102030405060708090a0b0c0d0e0f", nonce: "bbaa9988776655443322110f",
            plaintext: counting(40).hex,
            sealed: """
                4412923493c57d5de0d700f753cce0d1d2d95060122e9f15a5ddbfc5787e50b5
                cc55ee507bcb084e479ad363ac366b95a98ca5f3000b1479
                """),
        Vector(mode: .gcm, key: zeros(16).hex, nonce: zeros(12).hex, sealed: "58e2fccefa7e3061367f1d57a4e7455a"),
        Vector(
            mode: .gcm, key: zeros(16).hex, nonce: zeros(12).hex, plaintext: zeros(16).hex,
            sealed: "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf"),
        Vector(
            mode: .eax, key: "233952dee4d5ed5f9b9c6d6ff80ff478", nonce: "62ec67f9c3a4a407fcb2a8c49031a8b3",
            header: "6bfb914fd07eae6b", sealed: "e037830e8389f27b025a2d6527e79d01"),
        Vector(
            mode: .eax, key: "91945d3f4dcbee0bf45ef52255f095a4", nonce: "becaf043b0a23d843194ba972c66debd",
            header: "fa3bfd4806eb53fa", plaintext: "f7fb", sealed: "19dd5c4c9331049d0bdab0277408f67967e5"),
    ]

    @Test(arguments: vectors)
    func matchesPublishedVectors(vector: Vector) throws {
        let aead = try AEAD(.aes128, vector.mode, key: secret(hex: vector.key))
        let (nonce, header, plaintext) = (hex(vector.nonce), hex(vector.header), secret(hex: vector.plaintext))
        #expect(try aead.sealSecret(plaintext, nonce: nonce, associatedData: header) == hex(vector.sealed))
        #expect(try aead.openSecret(hex(vector.sealed), nonce: nonce, associatedData: header) == plaintext)
    }

    @Test(arguments: AEAD.Mode.allCases, [BlockCipher.aes256, .twofish, .camellia192])
    func seamsChangeNothing(mode: AEAD.Mode, cipher: BlockCipher) throws {
        let aead = try AEAD(cipher, mode, key: Random.secret(cipher.keySize))
        let nonce = counting(mode.nonceSize)
        for count in [0, 1, 15, 16, 17, 31, 32, 33, 200, 1000] {
            let sealed = try aead.seal([Block(counting(count))], nonce: nonce, associatedData: [1]).array
            for largest in [1, 7, 17, 50, 300] {
                let plainParts = chopped(counting(count), seed: UInt64(count), largest: largest)
                let sealedParts = chopped(sealed, seed: UInt64(count), largest: largest)
                #expect(try aead.seal(plainParts, nonce: nonce, associatedData: [1]).array == sealed)
                #expect(try aead.open(sealedParts, nonce: nonce, associatedData: [1]).array == counting(count))
            }
        }
    }

    @Test(arguments: AEAD.Mode.allCases)
    func refusesAnyChangeAndStaysUsable(mode: AEAD.Mode) throws {
        let aead = try AEAD(.aes256, mode, key: Random.secret(32))
        let nonce = counting(mode.nonceSize)
        let sealed = try aead.sealSecret("attack at dawn, or so".secret, nonce: nonce, associatedData: [1])
        var forgeries = [(sealed, nonce.flipped(at: 0), [UInt8(1)]), (sealed, nonce, [2]), (sealed, nonce, [])]
        forgeries += sealed.indices.map { (sealed.flipped(at: $0), nonce, [1]) }
        forgeries += sealed.indices.map { (Array(sealed.prefix($0)), nonce, [1]) }
        for (text, nonce, header) in forgeries {
            #expect(throws: CryptoError.authenticationFailed) {
                try aead.openSecret(text, nonce: nonce, associatedData: header)
            }
        }
        #expect(try aead.openSecret(sealed, nonce: nonce, associatedData: [1]).text == "attack at dawn, or so")
    }

    @Test(arguments: AEAD.Mode.allCases)
    func refusesCiphersWithShortBlocks(mode: AEAD.Mode) {
        #expect(throws: CryptoError.invalidKey) { try AEAD(.cast5, mode, key: Random.secret(16)) }
    }

    @Test(arguments: [BlockCipher.aes128, .aes192, .aes256], [0, 1, 16, 1000])
    func nettleSealsGCMAsLibgcryptDoes(cipher: BlockCipher, count: Int) throws {
        let (key, plaintext, nonce) = (SecretBytes(counting(cipher.keySize)), Block(counting(count)), allOnes(12))
        let sealed = try NettleGCM(key: key).seal(plaintext, nonce: nonce, associatedData: counting(count % 19))
        let usual = try AEAD(cipher, .gcm, key: key).seal(
            [plaintext], nonce: nonce, associatedData: counting(count % 19))
        #expect(sealed.constantTimeEquals(usual))
        #expect(throws: CryptoError.invalidKey) {
            try NettleGCM(key: key).seal(plaintext, nonce: [], associatedData: [])
        }
    }
}
