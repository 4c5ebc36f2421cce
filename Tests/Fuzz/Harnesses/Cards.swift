import OpenPGPCard
import Primitives
import TestSupport

extension CardError: Refusal {}

/// Reads the input as the number of a request, and then the card's answers, each after its length in two bytes.
func checkCard(_ input: [UInt8]) throws {
    var answers = Cursor(Block(input).dropFirst())
    var (sent, isCostly) = ([[UInt8]](), false)
    let card = try unlessRefused {
        try Card { command in
            sent.append(command.array)
            try require(sent.count < 4096, "every exchange ends")
            let answer = (try? answers.field(lengthWidth: 2)) ?? answers.rest()
            // A KDF-DO may ask for a second of hashing, which would slow the search down.
            if sent.last?.dropFirst(3).first == 0xF9 {
                isCostly = answer.contains(0x83) && !answer.contains(cheapCount)
            }
            return SecretBytes(answer)
        }
    }
    guard let card, !isCostly else { return }
    let before = card.status
    sent = []
    _ = try unlessRefused { try requests[Int(input[0]) % requests.count].run(card) }
    card.logOut()

    let offers = sent.filter { $0.starts(with: [0, 0x20, 0]) }
    try require(offers.count <= 1, "a PIN is offered once")
    try require(offers.allSatisfy { before.triesLeft($0[3] == 0x83 ? .admin : .user) > 0 }, "a blocked PIN is not sent")
    try require(!before.usesKDF || !sent.contains { $0.contains(pin.array) }, "a card with a KDF gets no plain PIN")
    try require(card.status.serial.count == 12, "a serial number has twelve digits")
    try render(card.status.version, card.status[.signing].algorithm, card.status[.decryption].algorithm)
}

func cardSeeds(_: [[UInt8]]) -> [[UInt8]] {
    var random = SeededRandom(seed: 1)
    let kinds: [(attributes: [String], key: [UInt8], secret: [UInt8])] = [
        (["162B06010401DA470F01", "122B060104019755010501"], object("86", random.bytes(32)), random.bytes(32)),
        (["132A8648CE3D030107FF", "122A8648CE3D030107FF"], object("86", nistPoint), nistPoint),
        (["010800002000", "010800001103"], object("81", modulus) + hex("82 03 010001"), random.bytes(35)),
    ]
    let kdfs = [hex("810100"), hex("810103 820108") + cheapCount + [4, 0] + object("84", random.bytes(8))]
    return zip(kinds, ["80", "C0", "C0"]).flatMap { kind, capabilities in
        let attributes = zip(["C1", "C2", "C3"], [0, 1, 0]).flatMap { object($0, hex(kind.attributes[$1])) }
        let details = attributes + object("C4", counters) + object("C5", random.bytes(60)) + hex("D6020120 DE020101")
        let general = hex("4F10 D276000124010304FFFE000000010000 5F5208 00730000\(capabilities)059000")
        let data = object("6E", general + hex("7F6608 0202080002020800") + object("73", hex("C00175") + details))
        let key = object("7F49", kind.key)
        let replies: [Character: [[UInt8]]] = [
            "-": [success], "!": [hex("6982")], "?": [hex("6A88")], "c": [counters + success], "d": [data + success],
            "k": [key.prefix(20) + hex("6100"), key.dropFirst(20) + success], "s": [kind.secret + success],
            "l": [hex("6C40")], "n": [hex("7A05 9303000102") + success],
        ]
        return requests.indices.map { index in
            let opening = [success, data + success, kdfs[index % 2] + success, hex("6A88"), hex("0020") + success]
            let answers = opening + requests[index].answers.flatMap { replies[$0] ?? [] }
            return [UInt8(index)] + answers.flatMap { $0.prefixed(lengthWidth: 2) }
        }
    }
}

private let pin = "tulip garden".secret
private let success = hex("9000")
private let counters = hex("00 7F7F7F 030303")
/// The start of an iteration count of under 64 KiB.
private let cheapCount = hex("83 04 0000")
private let modulus = [UInt8](repeating: 0xFF, count: 256)
private let nistPoint: [UInt8] = Array(4..<69)

/// Each request, with letters for the answers that its seeds give.
private let requests: [(answers: String, run: @Sendable (Card) throws -> Void)] = [
    ("-c-", { try $0.verify(pin, for: .decryption) }),
    ("!c", { try $0.verify(adminPIN: pin) }),
    ("-c-c-", { try $0.change(.user, from: pin, to: pin) }),
    ("-c-c-", { try $0.unblock(adminPIN: pin, newPIN: pin) }),
    ("-c", { try $0.unblock(resetCode: pin, newPIN: pin) }),
    ("n", { _ = try $0.signatureCount() }),
    ("k", { try checkPoint($0.publicKey(in: .signing), of: $0.status[.signing].algorithm) }),
    ("?", { _ = try $0.publicKey(in: .authentication) }),
    (
        "-cs",
        {
            try $0.verify(pin, for: .signing)
            _ = try $0.sign(nistPoint, with: .signing)
        }
    ),
    ("ls", { _ = try $0.sign(nistPoint, with: .authentication) }),
    ("s", { _ = try $0.decipher(rsa: modulus) }),
    ("s", { try require(try $0.agree(with: Array(0..<32))?.count ?? 32 == 32, "X25519 gives 32 bytes") }),
    ("s", { try require(try $0.agree(with: nistPoint)?.count ?? 32 == 32, "only X is the shared secret") }),
    ("kd", { try checkPoint($0.generate(.ed25519, in: .signing), of: .ed25519) }),
    ("-d", { try $0.put(.curve(secret: "scalar".secret, point: nistPoint), as: .ecdh(.p256), in: .decryption) }),
    (
        "-d",
        {
            let key = CardSecretKey.rsa(n: modulus, e: [1, 0, 1], d: "d".secret, p: "a".secret, q: "e".secret)
            try $0.put(key, as: .rsa(bitCount: 2048), in: .decryption)
        }
    ),
    ("-d-d", { try $0.label(.signing, fingerprint: Array(0..<20), created: Time(seconds: 1)) }),
]

private func checkPoint(_ key: CardPublicKey?, of algorithm: CardAlgorithm?) throws {
    guard case .point(let point) = key else { return }
    try require(algorithm != .ed25519 || point.count == 32, "a point on Curve25519 has 32 bytes")
    try require(algorithm != .ecdsa(.p256) || point.count == 65, "a point on P-256 has 65 bytes")
}

private func object(_ tag: String, _ value: [UInt8]) -> [UInt8] {
    hex(tag) + (value.count < 128 ? value.prefixed(lengthWidth: 1) : [0x82] + value.prefixed(lengthWidth: 2))
}
