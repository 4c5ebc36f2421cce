import Primitives

/// One of the card's three passwords (4.3).
package enum CardPIN: Sendable, CustomStringConvertible {
    case user, admin, resetCode

    /// The password's place among the lengths, the counters and the salts.
    var index: Int { self == .user ? 0 : self == .resetCode ? 1 : 2 }

    package var description: String { ["PIN", "reset code", "admin PIN"][index] }
}

/// What a card wants in place of a PIN, as its KDF-DO says (4.3.2).
enum PINFormat: Equatable {
    case plain
    case derived(Hash.Algorithm, count: Int, salts: [[UInt8]])
    /// No PIN is sent in this case, since the right one in a wrong form would cost a try.
    case unknown

    /// This is twice the most that an OpenPGP S2K specifier can state.
    private static let countLimit: Int = 128 << 20

    init(_ kdf: SecretBytes) {
        let hashes: [[UInt8]?: Hash.Algorithm] = [[0x08]: .sha256, [0x0A]: .sha512]
        let objects: DataObjects? = try? DataObjects(kdf)
        if kdf.isEmpty || kdf == SecretBytes([0xF9, 0x00] as [UInt8]) || objects?[0x81] == [0x00] {
            self = .plain
        } else if let objects, objects[0x81] == [0x03], let hash = hashes[objects[0x82]], let salt = objects[0x84],
            let count = objects[0x83], count.count == 4, count.number <= Self.countLimit
        {
            // A card that has only the user's salt uses it for all three.
            self = .derived(hash, count: count.number, salts: [salt, objects[0x85] ?? salt, objects[0x86] ?? salt])
        } else {
            self = .unknown
        }
    }

    func encode(_ pin: SecretBytes, as kind: CardPIN) throws -> SecretBytes {
        switch self {
        case .plain: pin
        case .derived(let hash, let count, let salts):
            try Hash(hash).update(repeating: SecretBytes(joining: [salts[kind.index], pin]), upTo: count).secretDigest()
        case .unknown: throw CardError.malformed("it wants its PINs in an unknown form")
        }
    }
}
