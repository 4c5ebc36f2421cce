import OpenPGP
import Primitives
import TestSupport

/// Takes one packet of RFC 9980 or of Kyber all the way to libcrypto. Whole certificates of these kinds are too large
/// for the other harnesses' inputs.
func checkPostQuantum(_ input: [UInt8]) throws {
    guard let type = input.first.map(PacketType.init) else { return }
    let packet = Packet(type, Array(input.dropFirst()))
    _ = try unlessRefused {
        switch type {
        case .publicSubkey: try checkUse(of: PublicKey(packet.body))
        case .secretSubkey: try checkUse(of: SecretKeyPacket(packet))
        case .signature: try checkSignature(packet)
        case .publicKeyEncryptedSessionKey: try checkSessionKey(packet)
        default: break
        }
    }
}

private func checkUse(of key: PublicKey) throws {
    try render(key.algorithmName)
    try require(!key.isPostQuantum || key.algorithm.isAllowed(inVersion: key.version), "a key has a version that fits")
    guard
        let owner = try SampleKey.all.get().first(where: { ($0.primary.publicKey.version == 6) == (key.version == 6) })
    else { return }
    let certificate = try Certifier(primaryKey: owner.primary, at: sampleTime)
        .adding(encryptionKey: key, expires: nil, to: owner.certificate)
    let recipient = try certificate.validated(at: judgingTime).recipient()
    try require(
        recipient.isPostQuantum || !recipient.keys.contains(where: \.isPostQuantum), "no classical key stands beside")
    _ = try letter.encrypted(for: [recipient])
}

/// The two slow forms of SLH-DSA differ from the fast one only inside the library.
private func checkUse(of packet: SecretKeyPacket) throws {
    guard packet.publicKey.isPostQuantum, !packet.needsPassword, ![32, 34].contains(packet.publicKey.algorithm.id)
    else { return }
    let key = try packet.unlock(with: nil, .scarce)
    guard key.publicKey.algorithm.canSign else { return }
    try require((try? key.sign(digest: letter, hash: .sha256)) != nil, "a secret that was accepted can sign")
}

private func checkSignature(_ packet: Packet) throws {
    let certificates = try PostQuantumSample.all.get().map(\.certificate)
    let found = try verdicts(on: [packet].encoded.array, over: letter, by: certificates)
    guard found.contains(where: \.isGood) else { return }
    for position in [packet.body.count - 100, packet.body.count - 3340] {
        let changed = Packet(.signature, packet.body.array.flipped(at: position))
        try require(
            try !verdicts(on: [changed].encoded.array, over: letter, by: certificates).contains(where: \.isGood),
            "a changed signature is not good")
    }
}

private func checkSessionKey(_ packet: Packet) throws {
    for sample in try PostQuantumSample.all.get() {
        var keys = DecryptionKeys()
        keys.keys = { _ in [(sample.subkey, sample.certificate.fingerprint)] }
        let reading = try Reading(([packet].encoded.array + sample.encryptedData).whole, with: keys)
        try require(
            reading.output == (reading.report == nil ? [] : letter), "a message opens as it was sent, or not at all")
    }
}

/// A key of each post-quantum profile, the same on every run, and a message to it.
private struct PostQuantumSample: Sendable {
    let primary: SecretKey
    let subkey: SecretKey
    let certificate: Certificate
    let sessionKeyPacket: Packet
    let encryptedData: [UInt8]

    static let all = Result {
        try [
            PostQuantumSample(.signing(30, .ed25519, .mlDSA65), .encrypting(35, .x25519, .mlKEM768), .version1),
            PostQuantumSample(.signing(31, .ed448, .mlDSA87), .encrypting(36, .x448, .mlKEM1024), .version2),
        ]
    }

    private init(_ primary: SecretKey, _ subkey: SecretKey, _ preferences: Preferences) throws {
        (self.primary, self.subkey) = (primary, subkey)
        certificate = try Certifier(primaryKey: primary, at: sampleTime)
            .makeCertificate(userIDs: [], subkeys: [subkey.publicKey], preferences: preferences, expires: nil)
        let message = try letter.encrypted(for: [certificate.validated(at: sampleTime).recipient()])
        sessionKeyPacket = try PacketReader(message.whole).first()
        encryptedData = Array(message.dropFirst([sessionKeyPacket].encoded.count))
    }
}

extension PacketReader {
    fileprivate func first() throws -> Packet {
        _ = try peek()
        return try takeWhole()
    }
}

private func keyBody(_ algorithm: UInt8, version: UInt8, _ fields: [UInt8]) -> [UInt8] {
    [version] + sampleTime.seconds.bigEndianBytes(4) + [algorithm]
        + (version == 4 ? fields : fields.prefixed(lengthWidth: 4))
}

extension SecretKey {
    private static func seed(_ count: Int) -> SecretBytes { SecretBytes(scalar(count)) }

    fileprivate static func signing(_ id: UInt8, _ curve: EdwardsCurve, _ scheme: PostQuantumSignatureScheme) throws
        -> SecretKey
    {
        let fields = try curve.publicKey(seed: seed(curve.keySize)) + scheme.publicKey(secretKey: seed(32))
        return SecretKey(try PublicKey(Block(keyBody(id, version: 6, fields))), fields: seed(curve.keySize + 32))
    }

    fileprivate static func encrypting(_ id: UInt8, _ curve: MontgomeryCurve, _ kem: MLKEM) throws -> SecretKey {
        let fields = try curve.publicKey(secretKey: seed(curve.keySize)) + kem.publicKey(secretKey: seed(64))
        return SecretKey(try PublicKey(Block(keyBody(id, version: 6, fields))), fields: seed(curve.keySize + 64))
    }
}

/// Each is a packet's type in one octet, and then its body.
func postQuantumSeeds(files _: [[UInt8]]) throws -> [[UInt8]] {
    let secret = SecretBytes(SecretKey.scalar(32))
    let points: [[UInt8]] = try [
        hex("03 2B656E") + mpi([0x40] + MontgomeryCurve.x25519.publicKey(secretKey: secret)),
        hex("09 2B2403030208010107") + mpi(WeierstrassCurve.brainpoolP256.publicKey(secretKey: secret)),
    ]
    let kemKey = try MLKEM.mlKEM768.publicKey(secretKey: SecretBytes(SecretKey.scalar(64)))
    var packets: [Packet] = points.map {
        Packet(.publicSubkey, keyBody(8, version: 5, $0 + kemKey.prefixed(lengthWidth: 4)))
    }
    for (id, size): (UInt8, Int) in [(32, 32), (33, 32), (34, 64)] {
        let body = keyBody(id, version: 6, SecretKey.scalar(size))
        packets += [Packet(.publicSubkey, body), Packet(.secretSubkey, body + [0] + SecretKey.scalar(2 * size))]
    }
    for sample in try PostQuantumSample.all.get() {
        for key in [sample.primary, sample.subkey] {
            let body = key.publicKey.body
            let asVersion4 = keyBody(key.publicKey.algorithm.id, version: 4, Array(body.dropFirst(10)))
            packets +=
                [body, asVersion4].map { Packet(.publicSubkey, $0) } + [
                    Packet(.secretSubkey, body + [0] + key.fields.array)
                ]
        }
        let signature = MemorySink()
        try Message.sign(letter.whole, to: signature, in: .detached, with: [sample.primary], armor: false, .scarce)
        packets += [try PacketReader(signature.contents.array.whole).first(), sample.sessionKeyPacket]
    }
    return packets.map(\.identity)
}
