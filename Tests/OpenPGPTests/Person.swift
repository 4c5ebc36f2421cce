import Primitives
import TestSupport

@testable import OpenPGP

/// Someone with a certificate made on day 0, whose primary key signs and whose subkey decrypts.
struct Person {
    enum Kind: Equatable, Sendable {
        case universal, advanced
        case curve25519(version: UInt8)
        case rsa(version: UInt8)
        case prime(oid: String, version: UInt8)
        case postQuantum(SecretKey.Kind)

        static let all: [Kind] = [
            .universal, .advanced, .curve25519(version: 4), .curve25519(version: 6), .rsa(version: 4), .rsa(version: 6),
            .prime(oid: "2A8648CE3D030107", version: 4), .prime(oid: "2A8648CE3D030107", version: 6),
            .prime(oid: "2B81040022", version: 4), .prime(oid: "2B81040023", version: 6),
            .prime(oid: "2B8104000A", version: 4), .prime(oid: "2B2403030208010107", version: 4),
            .prime(oid: "2B240303020801010B", version: 6), .prime(oid: "2B240303020801010D", version: 4),
            .prime(oid: "2A8648CE3D030107", version: 5), .postQuantum(.mlDSA65), .postQuantum(.mlDSA87),
        ]
    }

    static let userID = UserID("Ann <ann@example.org>")

    let primary: SecretKey
    let subkey: SecretKey
    var certificate: Certificate

    init(_ kind: Kind = .universal, expires: Time? = nil) throws {
        switch kind {
        case .universal: (primary, subkey) = try (.new(.ed25519Legacy), .new(.curve25519Legacy))
        case .advanced: (primary, subkey) = try (.new(.ed448, version: 6), .new(.x448, version: 6))
        case .curve25519(let version):
            (primary, subkey) = try (.new(.ed25519, version: version), .new(.x25519, version: version))
        case .rsa(let version):
            (primary, subkey) = try (.sampleRSA(version: version), .sampleRSA(version: version, at: day(0) + 1))
        case .prime(let oid, let version):
            (primary, subkey) = try (.new(.ecdsa, hex(oid), version: version), .new(.ecdh, hex(oid), version: version))
        case .postQuantum(let kind):
            (primary, subkey) = try (.new(kind, version: 6), .new(kind.pair.encrypting, version: 6))
        }
        certificate = try Certifier(primaryKey: primary, at: day(0)).makeCertificate(
            userIDs: [Self.userID], subkeys: [subkey.publicKey],
            preferences: primary.publicKey.version == 6 ? .version2 : .version1, expires: expires)
    }

    var fingerprint: Fingerprint { certificate.fingerprint }
    var decrypter: DecryptionKeys { DecryptionKeys([subkey], of: fingerprint) }

    func certifier(on number: Int) -> Certifier { Certifier(primaryKey: primary, at: day(number)) }
    func valid(on number: Int = 100) throws -> ValidCertificate { try certificate.validated(at: day(number)) }
    func recipient(on number: Int = 100) throws -> Recipient { try valid(on: number).recipient() }

    func encrypt(_ data: [UInt8], signedBy keys: [SecretKey] = []) throws -> [UInt8] {
        try Encrypter(to: [recipient()], passwords: nil, .inline).encrypt(data, signedBy: keys)
    }

    /// Adds a self-signature with exactly these subpackets, and reads the certificate anew as a stranger would.
    mutating func add(
        _ type: SignatureType, over subject: Component.Subject, on number: Int = 1, _ subpackets: [Subpacket] = [],
        hash: HashAlgorithm? = nil
    ) throws {
        let bytes = Component(subject: subject).signedBytes(under: primary.publicKey)
        let signature = try primary.signature(type, over: bytes, at: day(number), subpackets, hash: hash)
        certificate = try ParsedCertificate(certificate.adding(signature, to: subject).packets).verified()
    }

    /// What the verifier has against a signature made at `time`, on day 100.
    func problem(
        signingAt time: Time, with key: SecretKey? = nil, type: SignatureType = .binary, _ subpackets: [Subpacket] = [],
        hash: HashAlgorithm? = nil
    ) throws -> SignatureProblem? {
        let signature = try (key ?? primary).signature(type, over: [1], at: time, subpackets, hash: hash)
        return try Reading(signature.packet.bytes + Packet.literal([1]).bytes).problems(against: [certificate])[0]
    }
}

extension SecretKey {
    static func new(_ kind: Kind, version: UInt8 = 4) throws -> SecretKey {
        try SecretKey(generating: kind, version: version, at: day(0))
    }

    static func new(_ algorithm: PublicKeyAlgorithm, _ oid: [UInt8], version: UInt8) throws -> SecretKey {
        guard case .weierstrass(let curve) = Curve(oid: oid) else { throw CryptoError.invalidKey }
        let scalar = curve.generateSecretKey()
        let strength = UInt8(min(curve.fieldSize, 64) / 16 - 2)
        let fields =
            oid.prefixed(lengthWidth: 1) + MPI.encode(try curve.publicKey(secretKey: scalar))
            + (algorithm == .ecdh ? [3, 1, 8 + strength, 7 + strength] : [])
        let publicKey = try PublicKey(version: version, created: day(0), algorithm: algorithm, fields: fields)
        return SecretKey(publicKey, fields: MPI.encodeSecret(scalar))
    }

    static func sampleRSA(version: UInt8 = 4, at time: Time = day(0)) throws -> SecretKey {
        let publicKey = try PublicKey(version: version, created: time, algorithm: .rsa, fields: rsaPublicFields)
        return SecretKey(publicKey, fields: SecretBytes(rsaSecretFields))
    }

    /// Only a version 4 RSA key can be given a `hash`: the product has no way to choose one.
    func signature(
        _ type: SignatureType, over bytes: [UInt8], at time: Time, _ subpackets: [Subpacket] = [],
        hash: HashAlgorithm? = nil
    ) throws -> Signature {
        let usual = try SignatureDraft(type, by: self).sign(bytes, at: time, subpackets: subpackets)
        guard let hash else { return usual }
        var fields = usual.hashedFields.array
        fields[3] = hash.id
        let digest = try hash.start().update(bytes + fields + [4, 0xFF] + fields.count.bigEndianBytes(4)).digest()
        let value = MPI.encode(try rsa().sign(digest: digest, hash: hash.primitive()))
        return try Signature(Block(fields + [0, 0, digest[0], digest[1]] + value))
    }
}

extension Subpacket {
    static func flags(_ flags: KeyFlags) -> Subpacket { Subpacket(.keyFlags, [flags.rawValue]) }

    static func unknown(critical: Bool) throws -> Subpacket {
        try Subpacket.parse(area: [2, critical ? 0x80 | 100 : 100, 0])[0]
    }
}

/// Made with `openssl genrsa 2048`.
private let rsaPublicFields = hex(
    """
    0800becf1e86efabf361c6d3fe6a9036de5ee7eb7d9637ed13b461b6e17e0c237585040891441d1e85bae43d08ead6e8e729a7b88cb9f810
    9d3c81bda739ab7d9f6030d3569d5a78543cb9ba68fd16eb7326b8c2cfc2e01771bb785ca48f9037b2297cd704a882eff317dbdcffa747f3
    02c4dc1993f7614d749581671a5b4bd279002bcf5c67c2e057fa62753c1d08df6edd6a64971fc72de7b340d034ee4381b18f4995ce79f534
    2b45425fb49bd94b16882233fb35a493c47f3fc8c58a655e9a4dd4162d160eda254fc1796e7ddec5ee207d76f215541e9c12d0e3f961ddd4
    7138f80b05b814920fce38b86359709a4810234e14b20148ae1bd67c963999f087890011010001
    """)
private let rsaSecretFields = hex(
    """
    07f51a960ac7e86e45393ac22e4f0f5e95ca7cdc7e474ed2e8711d984b51874a82e52ee9116fb238f047492c02424b1839597ffd46f5b98b
    d6c94e325b5437564d4c2fca8f50907e417f5d4700ad66668125ab9323387723f667bc8ce668a3ec7e4de886759082de61cb34a421b85ac0
    0fbba130cb316e75ad086cd4be8efd36d12b38a78b06e27b0f3ec0dfedaddb01cebd0322863b2ba65dffb90aad137cc45dbdf99441cd443b
    98a944f1c0eb298a8bd01ad18251683012e979312b404b3db3a371a9fa7cb9e8cdc52f2f6f9fa793c6a89797ad1c261acb6e2d4046a51892
    d895a4c14a29fb490fd6c394da1591c07531099e24b3a3f744541010ba7def22210400d7bd6c85f06428d494cfe8f396c855d8866f087591
    75c61e4f779563645bae7bb29edce42b1b732d653bcff7e5bc954544ad1d9c8115b7d908fd44d6f2a5e16ec9bcb722f254dfda8e27f9d9c1
    0728f369ecfda0141547d46d5f690ae7298f9b890fcb0919217defb1f2021c2b15419ee76cfd413fa84c4141c5b2f7f57b52e10400e26aab
    36dafbf322cbe5944f6e4821fa54ba3ad8e66a792468e44927150ae0566f37538f321dac0f05967e4405c11fdc81f48bfa707b983bf9512e
    33b23225256229c79d32af98ba91ffe38af887c898fe78cf9cccec1ae30f30669a8022a58b0d9d8f8b348e8a6b93c501b00e3c6bab3b80d6
    e7555c6faab2a19f8db3a1f1a90400c073d973acbfce2459f7e3e6b3b6b0463368313d0798913ad5d3544b0430f216b6ac8cfa6b3f4df4a0
    af2c8e7e8362aaf9c3cef9cd27f284ddb211bd22e2214fc9a76ec509cd3798be3d6e4f2b9367678a10941eae9099567975fb4a798420336b
    77fdf9bfe9dcfd0c6a75169b07b227d789e3f4342a26f8344429174d09d7b8
    """)
