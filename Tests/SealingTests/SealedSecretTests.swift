import Primitives
import TestSupport
import Testing

@testable import Sealing

struct SealedSecretTests {
    let enclave = SoftwareEnclave(deviceSecret: Random.secret(32))
    let authorization = Random.secret(32)
    let id = Fixture.fingerprint

    func seal(recoveryKey: RecoveryKey? = nil) throws -> SealedSecret {
        try SealedSecret(
            Fixture.secret, id: id, key: enclave.createKey(authorization: authorization, isGuessable: true),
            enclave: enclave,
            authorization: authorization, recoveryKey: recoveryKey?.publicKey)
    }

    @Test func opensByTheDocumentedSteps() throws {
        let fields = try seal().fields
        let key = try EnclaveKey(decoding: Block(fields[0]))
        let shared = try enclave.sharedSecret(of: key, with: key.publicKey, authorization: authorization)
        let info = "CypherAir-SE-Wrap-v1:0123456789abcdef0123456789abcdef01234567".bytes
        let cipher = try AEAD(.aes256, .gcm, key: HKDF.derive(from: shared, salt: fields[1], info: info, count: 32))
        let context = hex("00000001 01 00000014") + id + hex("00000041") + key.publicKey
        let opened = try cipher.openSecret(
            Array(fields[2].dropFirst(12)), nonce: Array(fields[2].prefix(12)), associatedData: context)
        #expect(opened == Fixture.secret && fields[1].count == 32)
    }

    @Test func eachSealHasItsOwnEnclaveKeyAndSalt() throws {
        let (first, second) = (try seal().fields, try seal().fields)
        #expect(first[0] != second[0] && first[1] != second[1])
    }

    @Test func needsItsFingerprintDeviceAndAuthorization() throws {
        let sealed = try seal()
        #expect(try sealed.open(id: id, enclave: enclave, authorization: authorization) == Fixture.secret)
        let elsewhere = SoftwareEnclave(deviceSecret: Random.secret(32))
        let attempts = [
            (id.flipped(at: 0), enclave, authorization), (id, elsewhere, authorization),
            (id, enclave, Random.secret(32)),
        ]
        for (id, enclave, authorization) in attempts {
            #expect(throws: CryptoError.authenticationFailed) {
                try sealed.open(id: id, enclave: enclave, authorization: authorization)
            }
        }
    }

    @Test func aNewAuthorizationEndsTheOldOneAndKeepsTheEnvelope() throws {
        let (key, new) = (try RecoveryCode().key(), Random.secret(32))
        var sealed = try seal(recoveryKey: key)
        try sealed.reauthorize(in: enclave, from: authorization, to: new)
        #expect(try sealed.open(id: id, enclave: enclave, authorization: new) == Fixture.secret)
        #expect(try sealed.open(id: id, recoveryKey: key) == Fixture.secret)
        #expect(throws: CryptoError.authenticationFailed) {
            try sealed.open(id: id, enclave: enclave, authorization: authorization)
        }
    }

    @Test func anyChangedByteIsRefused() throws {
        let encoded = try seal().encoded
        for index in encoded.indices {
            #expect(throws: (any Error).self) {
                try SealedSecret(decoding: Block(encoded.flipped(at: index)))
                    .open(id: id, enclave: enclave, authorization: authorization)
            }
        }
    }

    @Test func aFieldFromALaterReleaseIsRefused() throws {
        let extended = Block(Fields.join(try seal().fields + [[1]]))
        #expect(throws: SealingError.newerFeature) { try SealedSecret(decoding: extended) }
    }

    @Test func theRecoveryCopyNeedsItsKeyAndFingerprint() throws {
        let key = try RecoveryCode().key()
        let sealed = try seal(recoveryKey: key)
        #expect(try sealed.open(id: id, recoveryKey: key) == Fixture.secret)
        #expect(throws: CryptoError.authenticationFailed) { try sealed.open(id: [1], recoveryKey: key) }
        #expect(throws: CryptoError.authenticationFailed) { try sealed.open(id: id, recoveryKey: RecoveryCode().key()) }
    }

    @Test func aRecoveryCodeIsForgivingToType() throws {
        let typed = " o1il abcd-EFGH jkmn\tpqrs tvwx YZ23\r\n".secret
        #expect(try RecoveryCode(typed: typed).text.text == "0111-ABCD-EFGH-JKMN-PQRS-TVWX-YZ23")
        let code = RecoveryCode()
        #expect(try code.expectsProof && !RecoveryCode(typed: typed).expectsProof)
        #expect(try RecoveryCode(typed: code.text).key().publicKey == code.key().publicKey)
        for text in ["", String(code.text.text.dropLast()), code.text.text + "0", code.text.text.dropLast() + "?"] {
            #expect(throws: SealingError.malformedRecoveryCode) { try RecoveryCode(typed: text.secret) }
        }
    }
}
