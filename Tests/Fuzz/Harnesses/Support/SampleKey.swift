import OpenPGP
import Platform
import Primitives
import TestSupport

/// The password of every sample and fixture.
let samplePassword = "seven herons wading".secret
let sampleTime = Time(seconds: 1_704_067_200)
/// Later than the making of any fixture.
let judgingTime = Time(seconds: 4_000_000_000)

extension Resources {
    /// Argon2 fits only at its least memory, 8 KiB. A higher cost is refused, as on a machine that is too small.
    static let scarce = Resources(
        threads: SingleThread(), clock: TestClock(judgingTime), makeSpool: { MemorySink() },
        availableMemory: { 16 << 10 })
}

extension PasswordCost {
    static let cheapIterated = PasswordCost.iterated(codedCount: 0)
    static let cheapArgon2 = PasswordCost.argon2(passes: 1, lanes: 1, memoryExponent: 3)
}

extension StringToKey {
    /// The harnesses offer no password where it would be hashed up to more than 16 KiB.
    var isCheap: Bool { if case .iterated(_, _, let codedCount) = self { codedCount <= 0x40 } else { true } }
}

extension Preferences {
    static let version1 = Preferences(ciphers: [.aes256], ciphersuites: nil)
    static let version2 = Preferences(ciphers: [.aes256], ciphersuites: [Ciphersuite(.aes256, .ocb)])
}

/// A certificate with its secrets. They are the same on every run, so that a corpus stays good.
struct SampleKey: Sendable {
    let primary: SecretKey
    let subkey: SecretKey
    let certificate: Certificate

    static let all = Result {
        let p256 = hex("2A8648CE3D030107")
        return try [
            SampleKey(.ed25519Legacy(), .curve25519Legacy()),
            SampleKey(.edwards(.ed25519, version: 4), .montgomery(.x25519, version: 4)),
            SampleKey(.edwards(.ed448, version: 6), .montgomery(.x448, version: 6)),
            SampleKey(.prime(.ecdsa, .p256, oid: p256, version: 5), .prime(.ecdh, .p256, oid: p256, version: 5)),
            SampleKey(.edwards(.ed25519, version: 6), .prime(.ecdh, .p256, oid: p256, version: 6)),
            SampleKey(.prime(.ecdsa, .p256, oid: p256, version: 4), .elGamal()),
        ]
    }

    /// The secret keys and subkeys in Fixtures/, which add RSA and open the messages there.
    static let fixtureSecrets = Result {
        try Path.fixtures.sampleFiles(endingIn: ".key").dearmored.flatMap(ParsedCertificate.all).flatMap(\.secrets)
            .map { try $0.unlock(with: samplePassword, .scarce) }
    }

    private init(_ primary: SecretKey, _ subkey: SecretKey) throws {
        self.primary = primary
        self.subkey = subkey
        certificate = try Certifier(primaryKey: primary, at: sampleTime).makeCertificate(
            userIDs: [UserID("Ann (at work) <ann@example.org>")], subkeys: [subkey.publicKey],
            preferences: primary.publicKey.version == 6 ? .version2 : .version1, expires: nil)
    }
}

/// The fields of each kind of key (RFC 9580, 5.5.5).
extension SecretKey {
    private init(_ algorithm: PublicKeyAlgorithm, version: UInt8, fields: [UInt8], secret: [UInt8]) throws {
        let counted = version == 4 ? fields : fields.prefixed(lengthWidth: 4)
        let body = [version] + sampleTime.seconds.bigEndianBytes(4) + [algorithm.id] + counted
        self.init(try PublicKey(Block(body)), fields: SecretBytes(secret))
    }

    /// Bytes that are a good secret on every curve, read in either direction.
    static func scalar(_ count: Int) -> [UInt8] { [UInt8](repeating: 0x48, count: count) }

    fileprivate static func edwards(_ curve: EdwardsCurve, version: UInt8) throws -> SecretKey {
        let seed = scalar(curve.keySize)
        let point = try curve.publicKey(seed: SecretBytes(seed))
        return try SecretKey(curve == .ed448 ? .ed448 : .ed25519, version: version, fields: point, secret: seed)
    }

    fileprivate static func montgomery(_ curve: MontgomeryCurve, version: UInt8) throws -> SecretKey {
        let secret = scalar(curve.keySize)
        let point = try curve.publicKey(secretKey: SecretBytes(secret))
        return try SecretKey(curve == .x448 ? .x448 : .x25519, version: version, fields: point, secret: secret)
    }

    fileprivate static func ed25519Legacy() throws -> SecretKey {
        let point = try EdwardsCurve.ed25519.publicKey(seed: SecretBytes(scalar(32)))
        let fields = hex("09 2B06010401DA470F01") + mpi([0x40] + point)
        return try SecretKey(.edDSALegacy, version: 4, fields: fields, secret: mpi(scalar(32)))
    }

    fileprivate static func curve25519Legacy() throws -> SecretKey {
        let point = try MontgomeryCurve.x25519.publicKey(secretKey: SecretBytes(scalar(32)))
        let fields = hex("0A 2B060104019755010501") + mpi([0x40] + point) + kdfParameters
        return try SecretKey(.ecdh, version: 4, fields: fields, secret: mpi(scalar(32)))
    }

    fileprivate static func prime(
        _ algorithm: PublicKeyAlgorithm, _ curve: WeierstrassCurve, oid: [UInt8], version: UInt8
    ) throws -> SecretKey {
        let secret = scalar(curve.fieldSize)
        let point = try curve.publicKey(secretKey: SecretBytes(secret))
        let fields = oid.prefixed(lengthWidth: 1) + mpi(point) + (algorithm == .ecdh ? kdfParameters : [])
        return try SecretKey(algorithm, version: version, fields: fields, secret: mpi(secret))
    }

    /// 9 = 3^2, modulo the prime 2^521 - 1.
    fileprivate static func elGamal() throws -> SecretKey {
        let prime = [1] + [UInt8](repeating: 0xFF, count: 65)
        return try SecretKey(.elGamal, version: 4, fields: mpi(prime) + mpi([3]) + mpi([9]), secret: mpi([2]))
    }

    /// SHA-256 and AES-128.
    private static let kdfParameters: [UInt8] = [3, 1, 8, 7]
}

/// A number without leading zeros, behind its count of bits (RFC 9580, 3.2).
func mpi(_ number: [UInt8]) -> [UInt8] {
    (8 * number.count - (number.first?.leadingZeroBitCount ?? 0)).bigEndianBytes(2) + number
}
