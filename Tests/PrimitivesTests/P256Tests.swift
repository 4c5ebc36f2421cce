import Primitives
import TestSupport
import Testing

struct P256Tests {
    // RFC 5903, 8.1
    let initiator = SecretBytes(hex("C88F01F5 10D9AC3F 70A292DA A2316DE5 44E9AAB8 AFE84049 C62A9C57 862D1433"))
    let responder = hex(
        """
        04 D12DFB52 89C8D4F8 1208B702 70398C34 2296970A 0BCCB74C 736FC755 4494BF63
           56FBF3CA 366CC23E 8157854C 13C58D6A AC23F046 ADA30F83 53E74F33 039872AB
        """)

    @Test func knownAnswer() throws {
        let publicKey = hex(
            """
            04 DAD0B653 94221CF9 B051E1FE CA5787D0 98DFE637 FC90B9EF 945D0C37 72581180
               5271A046 1CDB8252 D61F1C45 6FA3E59A B1F45B33 ACCF5F58 389E0577 B8990BB3
            """)
        #expect(try P256.publicKey(secretKey: initiator) == publicKey)
        #expect(
            try P256.sharedSecret(secretKey: initiator, publicKey: responder).array
                == hex("D6840F6B 42F6EDAF D13116E0 E1256520 2FEF8E9E CE7DCE03 812464D0 4B9442DE"))
    }

    @Test func bothSidesAgree() throws {
        let (ann, bob) = (P256.generateSecretKey(), P256.generateSecretKey())
        #expect(
            try P256.sharedSecret(secretKey: ann, publicKey: P256.publicKey(secretKey: bob))
                == P256.sharedSecret(secretKey: bob, publicKey: P256.publicKey(secretKey: ann)))
    }

    @Test func refusesWhatIsNoPointOfTheCurve() {
        let changed = responder.indices.map { responder.flipped(at: $0) }
        let extremes: [[UInt8]] = [0, 255].map { [4] + [UInt8](repeating: $0, count: 64) }
        for point in changed + extremes + [[], [0], Array(responder.prefix(33)), responder + [0]] {
            #expect(throws: CryptoError.invalidKey) { try P256.sharedSecret(secretKey: initiator, publicKey: point) }
        }
    }

    @Test func refusesScalarsOutOfRange() {
        let order = hex("FFFFFFFF 00000000 FFFFFFFF FFFFFFFF BCE6FAAD A7179E84 F3B9CAC2 FC632551")
        for scalar in [order, [UInt8](repeating: 0, count: 32), [1], []] {
            #expect(throws: CryptoError.invalidKey) { try P256.publicKey(secretKey: SecretBytes(scalar)) }
        }
    }
}
