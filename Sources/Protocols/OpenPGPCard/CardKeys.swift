import Primitives

/// One of the three places for a key on a card.
package enum CardSlot: CaseIterable, Sendable, CustomStringConvertible {
    case signing, decryption, authentication

    /// The slot's place in each list of data objects.
    var index: Int { self == .signing ? 0 : self == .decryption ? 1 : 2 }

    /// The control reference template, which names the slot in a command (7.2.14).
    var template: [UInt8] { [[0xB6, 0xB8, 0xA4][index], 0x00] }

    /// The number under which the PIN is verified for this slot (7.2.2).
    var pinReference: Int { self == .signing ? 0x81 : 0x82 }

    package var description: String { ["signing", "decryption", "authentication"][index] }
}

/// The public half of a key on a card.
package enum CardPublicKey: Equatable, Sendable {
    /// The numbers have no leading zeros.
    case rsa(n: [UInt8], e: [UInt8])
    /// A point has 32 native bytes on Curve25519, and is 04 || X || Y on the other curves.
    case point([UInt8])

    /// Reads a public key template (7.2.14). A point of an unknown algorithm stays as the card sent it.
    init(_ objects: DataObjects, algorithm: CardAlgorithm?) throws(CardError) {
        if let n = objects[0x81]?.withoutLeadingZeros, let e = objects[0x82]?.withoutLeadingZeros,
            algorithm?.isRSA == true, !n.isEmpty, !e.isEmpty
        {
            self = .rsa(n: n, e: e)
        } else if let sent = objects[0x86], let point = algorithm == nil ? sent : algorithm?.normalized(point: sent) {
            self = .point(point)
        } else {
            throw .malformed("the public key does not fit the slot's algorithm")
        }
    }
}

/// A key to be put on a card.
package enum CardSecretKey {
    case rsa(n: [UInt8], e: [UInt8], d: SecretBytes, p: SecretBytes, q: SecretBytes)
    /// The secret is an Ed25519 seed, a little-endian X25519 scalar, or a big-endian scalar on the other curves.
    case curve(secret: SecretBytes, point: [UInt8])

    /// Whether the parts have the lengths that `algorithm` needs.
    func fits(_ algorithm: CardAlgorithm) -> Bool {
        switch (self, algorithm) {
        case (.rsa(let n, let e, _, let p, let q), .rsa(let bitCount)):
            (try? RSA.PublicKey(n: n, e: e))?.bitCount == bitCount && max(p.count, q.count) <= (algorithm.size + 1) / 2
        case (.rsa, _): false
        case (.curve(let secret, let point), .ed25519), (.curve(let secret, let point), .x25519):
            secret.count == algorithm.size && algorithm.normalized(point: point) != nil
        case (.curve(let secret, let point), _):
            secret.count <= algorithm.size && algorithm.normalized(point: point) != nil
        }
    }

    /// Encodes a key that fits `algorithm` as an extended header list, in the format that the slot's attributes for
    /// that algorithm ask for (4.4.3.9).
    func headerList(as algorithm: CardAlgorithm, attributes: [UInt8], slot: CardSlot) throws -> SecretBytes {
        var parts: [(tag: Int, value: any ByteString)]
        switch self {
        case .rsa(let n, let e, let d, let p, let q):
            let (e, exponentSize): ([UInt8], Int) = (e.withoutLeadingZeros, (attributes[3...4].number + 7) / 8)
            let format: UInt8 = attributes.dropFirst(5).first ?? 0
            guard e.count <= exponentSize, format <= 3 else { throw CardError.unsupported(algorithm) }
            let numbers: [SecretBytes] = try [p, q] + (format & 2 == 0 ? [] : RSA.remainderValues(d: d, p: p, q: q))
            parts = [(0x91, SecretBytes(e).leftPadded(to: exponentSize))]
            parts += zip(0x92..., numbers).map { ($0, $1.leftPadded(to: (algorithm.size + 1) / 2)) }
            if format & 1 != 0 { parts.append((0x97, n.withoutLeadingZeros)) }
        case .curve(let secret, let point):
            // A card may use an X25519 scalar as it comes.
            let scalar: SecretBytes = algorithm == .x25519 ? MontgomeryCurve.x25519.clamped(secret).reversed() : secret
            parts = [(0x92, scalar.leftPadded(to: algorithm.size))]
            if attributes.last == 0xFF, let point = algorithm.normalized(point: point) { parts.append((0x99, point)) }
        }
        let lengths: [UInt8] = parts.flatMap { DataObjects.header($0.tag, length: $0.value.count) }
        let values: SecretBytes = DataObjects.encode(0x5F48, parts.map(\.value))
        return DataObjects.encode(0x4D, [slot.template, DataObjects.encode(0x7F48, [lengths]), values])
    }
}
