import OpenPGP
import OpenPGPCard
import Primitives

/// A key on an OpenPGP card.
struct CardKey: HardwareKey {
    let publicKey: PublicKey
    let card: InsertedCard
    /// The slots that have the key. An RSA key may be in one that signs and in the one that decrypts.
    let slots: [CardSlot]
    let cards: Cards
    /// This completes "the PIN is needed to".
    let purpose: String

    var place: Hardware { card.place }
    var isOnCard: Bool { true }

    func signUnchecked(digest: [UInt8], hash: HashAlgorithm) throws -> RawSignature {
        guard let slot = slots.first(where: { $0 != .decryption }) else { throw absence }
        func sign(_ input: [UInt8]) throws -> [UInt8] {
            try cards.use(slot, of: card, to: purpose) { try $0.sign(input, with: slot) }
        }
        switch publicKey.raw {
        case .rsa?: return .rsa(try sign(PKCS1.digestInfo(digest, hash: hash.primitive())))
        case .ecdsa(let curve, _)?:
            let both: [UInt8] = try sign(Array(digest.prefix(curve.fieldSize)))
            return .ecdsa(r: Array(both.prefix(both.count / 2)), s: Array(both.dropFirst(both.count / 2)))
        default: return .edDSA(try sign(digest))
        }
    }

    func decryptUnchecked(_ ciphertext: RawCiphertext) throws -> SecretBytes? {
        guard slots.contains(.decryption) else { throw absence }
        return try cards.use(.decryption, of: card, to: purpose) { card in
            switch ciphertext {
            // The card removes the padding, which callers expect to find.
            case .rsa(let value):
                try card.decipher(rsa: value).flatMap {
                    try? PKCS1.encode(message: $0, count: (publicKey.bitCount + 7) / 8)
                }
            case .ephemeralPoint(let point): try card.agree(with: point)
            case .elGamal, .composite: nil
            }
        }
    }

    private var absence: HardwareError { .absent(publicKey.fingerprint, place, cause: nil) }
}

extension CardKey {
    /// Finds a card that has the key, if possible the one of `identifier`, and checks its PIN.
    init(_ key: PublicKey, lastSeenOn identifier: [UInt8], among cards: Cards, to purpose: String) throws {
        let place = Hardware.card(identifier: identifier)
        let present: (cards: [InsertedCard], problems: [any Error])
        do {
            present = try cards.present()
        } catch {
            throw HardwareError.absent(key.fingerprint, place, cause: error)
        }
        let holding: [InsertedCard] = present.cards.filter { !$0.slots(holding: key).isEmpty }
        guard let card = holding.first(where: { $0.place == place }) ?? holding.first else {
            throw HardwareError.absent(key.fingerprint, place, cause: present.problems.first)
        }
        self.init(publicKey: key, card: card, slots: card.slots(holding: key), cards: cards, purpose: purpose)
        try cards.check(.user, of: card, for: slots[0], to: purpose)
    }
}

extension CardSlot {
    /// Returns the slots that a key with these uses needs. One that signs can also authenticate from there.
    package static func all(for uses: KeyFlags) -> [CardSlot] {
        let signing: [CardSlot] =
            !uses.isDisjoint(with: [.sign, .certify])
            ? [.signing] : uses.contains(.authenticate) ? [.authentication] : []
        return signing + (uses.isDisjoint(with: .encrypt) ? [] : [.decryption])
    }
}

extension PublicKey {
    /// The key as a card knows it, or nil if cypher puts no such key on a card.
    var onCard: (algorithm: CardAlgorithm, numbers: CardPublicKey)? {
        switch raw {
        case .rsa(let n, let e)?: (.rsa(bitCount: bitCount), .rsa(n: n.withoutLeadingZeros, e: e.withoutLeadingZeros))
        case .edDSA(.ed25519, let point)?: (.ed25519, .point(point))
        case .montgomery(.x25519, let point)?: (.x25519, .point(point))
        case .ecdsa(let curve, let point)?: (.ecdsa(curve), .point(point))
        case .ecdh(let curve, let point)?: (.ecdh(curve), .point(point))
        default: nil
        }
    }

    /// A card has room for 20 bytes of a fingerprint.
    var cardFingerprint: [UInt8] { Array(fingerprint.bytes.prefix(20)) }
}

extension SecretKey.Kind {
    var cardAlgorithm: CardAlgorithm? {
        switch self {
        case .ed25519, .ed25519Legacy: .ed25519
        case .x25519, .curve25519Legacy: .x25519
        case .ecdsa(let curve): .ecdsa(curve)
        case .ecdh(let curve): .ecdh(curve)
        case .rsa(let bitCount): .rsa(bitCount: bitCount)
        default: nil
        }
    }
}

extension Card {
    /// Puts a secret in place of the slot's key. The admin PIN must have been verified.
    func put(_ secret: SecretKey, in slot: CardSlot) throws {
        switch secret.publicKey.onCard {
        case (let algorithm, .rsa(let n, let e))?:
            let numbers: [SecretBytes] = try secret.numbers(4)
            try put(.rsa(n: n, e: e, d: numbers[0], p: numbers[1], q: numbers[2]), as: algorithm, in: slot)
        case (let algorithm, .point(let point))?:
            try put(.curve(secret: secret.scalar(), point: point), as: algorithm, in: slot)
        case nil: throw HardwareError.unfitForCard
        }
    }

    /// Records which OpenPGP key the slot has, by which GnuPG finds it.
    func label(_ slot: CardSlot, as key: PublicKey) throws {
        try label(slot, fingerprint: key.cardFingerprint, created: key.created)
    }
}
