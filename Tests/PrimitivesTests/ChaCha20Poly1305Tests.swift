import Primitives
import TestSupport
import Testing

@Suite struct ChaCha20Poly1305Tests {
    // RFC 8439, 2.8.2.
    let key = SecretBytes([UInt8](0x80...0x9F))
    let nonce = hex("07000000 4041424344454647")
    let associated = hex("50515253c0c1c2c3c4c5c6c7")
    let plaintext =
        "Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the future, "
        + "sunscreen would be it."

    @Test func givesThePublishedCiphertextAndOpensIt() throws {
        let cipher = try ChaCha20Poly1305(key: key)
        let sealed = cipher.seal(plaintext.bytes, nonce: nonce, associatedData: associated)
        #expect(sealed.starts(with: hex("d31a8d34648e60db7b86afbc53ef7ec2")))
        #expect(Array(sealed.suffix(16)) == hex("1ae10b594f09e26a7e902ecbd0600691"))
        #expect(try cipher.open(sealed, nonce: nonce, associatedData: associated).text == plaintext)
        #expect(try cipher.openSecret(sealed, nonce: nonce, associatedData: associated) == plaintext.secret)
    }

    @Test func refusesEveryChange() throws {
        let cipher = try ChaCha20Poly1305(key: key)
        let sealed = cipher.seal("short".bytes, nonce: nonce, associatedData: associated)
        let cases =
            sealed.indices.flatMap {
                [(sealed.flipped(at: $0), nonce, associated), (Array(sealed[..<$0]), nonce, associated)]
            }
            + [(sealed, nonce.flipped(at: 0), associated), (sealed, [], associated), (sealed, nonce, [])]
        for (text, nonce, associated) in cases {
            #expect(throws: CryptoError.authenticationFailed) {
                try cipher.open(text, nonce: nonce, associatedData: associated)
            }
        }
        #expect(throws: CryptoError.invalidKey) { try ChaCha20Poly1305(key: key.prefix(16)) }
    }
}
