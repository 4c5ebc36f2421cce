import Primitives

/// An S2K specifier: how a password becomes a key (RFC 9580, 3.7).
package enum StringToKey: Sendable, Equatable, CustomStringConvertible {
    case simple(HashAlgorithm)
    case salted(HashAlgorithm, salt: [UInt8])
    case iterated(HashAlgorithm, salt: [UInt8], codedCount: UInt8)
    case argon2(salt: [UInt8], passes: UInt8, lanes: UInt8, memoryExponent: UInt8)

    /// GnuPG's private type, which stands in a key whose secret is elsewhere.
    static let gnuExtension: UInt8 = 101
    /// Derivations take turns, so that their memory does not add up. Each already runs its lanes on several cores.
    private static let argon2Lock: Locked<Void> = Locked(())

    init(from cursor: inout Cursor) throws {
        switch try cursor.byte() {
        case 0: self = .simple(HashAlgorithm(try cursor.byte()))
        case 1: self = .salted(HashAlgorithm(try cursor.byte()), salt: try cursor.bytes(8))
        case 3:
            self = try .iterated(HashAlgorithm(cursor.byte()), salt: cursor.bytes(8), codedCount: cursor.byte())
        case 4:
            self = try .argon2(
                salt: cursor.bytes(16), passes: cursor.byte(), lanes: cursor.byte(), memoryExponent: cursor.byte())
        case let type: throw OpenPGPError.unsupportedAlgorithm("S2K type \(type)")
        }
    }

    var bytes: [UInt8] {
        switch self {
        case .simple(let hash): [0, hash.id]
        case .salted(let hash, let salt): [1, hash.id] + salt
        case .iterated(let hash, let salt, let count): [3, hash.id] + salt + [count]
        case .argon2(let salt, let passes, let lanes, let exponent): [4] + salt + [passes, lanes, exponent]
        }
    }

    package var id: UInt8 { bytes.first ?? 0 }

    /// The hash that the specifier uses, or nil for Argon2.
    package var hash: HashAlgorithm? {
        switch self {
        case .simple(let hash), .salted(let hash, _), .iterated(let hash, _, _): hash
        case .argon2: nil
        }
    }

    /// The bytes of memory that Argon2 passes over. Zero for the other types, whose cost the format bounds.
    var argon2Work: Int {
        guard case .argon2(_, let passes, _, let exponent) = self else { return 0 }
        return Int(passes) << (10 + Int(min(exponent, 31)))
    }

    func deriveKey(from password: SecretBytes, for cipher: SymmetricAlgorithm, _ resources: Resources) throws
        -> SecretBytes
    {
        let count: Int = try cipher.primitive().keySize
        switch self {
        case .simple(let hash): return try Self.hashed(password, hash, octets: 0, keySize: count)
        case .salted(let hash, let salt):
            return try Self.hashed(SecretBytes(joining: [salt, password]), hash, octets: 0, keySize: count)
        case .iterated(let hash, let salt, let coded):
            let input = SecretBytes(joining: [salt, password])
            return try Self.hashed(input, hash, octets: Self.octetCount(coded), keySize: count)
        case .argon2(let salt, let passes, let lanes, let exponent):
            guard passes > 0, lanes > 0, exponent <= 31, 1 << Int(exponent) >= 8 * Int(lanes) else {
                throw OpenPGPError.malformed("impossible Argon2 parameters")
            }
            let cost = Argon2id(passes: UInt32(passes), lanes: UInt32(lanes), memoryKiB: 1 << exponent)
            return try Self.argon2Lock.withLock { _ in
                let available: Int = resources.availableMemory()
                try cost.checkFits(availableMemory: available)
                try Limit.argon2Work.check(argon2Work)
                return try cost.derive(from: password, salt: salt, count: count, availableMemory: available)
            }
        }
    }

    private static func octetCount(_ coded: UInt8) -> Int { (16 + Int(coded & 15)) << (Int(coded >> 4) + 6) }

    /// Hashes `input` over and over up to `octets`, but at least once. A key longer than the digest comes from
    /// further hashes, each preloaded with one more zero.
    private static func hashed(_ input: SecretBytes, _ algorithm: HashAlgorithm, octets: Int, keySize: Int) throws
        -> SecretBytes
    {
        var digests: [SecretBytes] = []
        while digests.reduce(0, { $0 + $1.count }) < keySize {
            let hash: Hash = try algorithm.start().update([UInt8](repeating: 0, count: digests.count))
            digests.append(hash.update(repeating: input, upTo: octets).secretDigest())
        }
        return SecretBytes(joining: digests).prefix(keySize)
    }

    package var description: String {
        switch self {
        case .simple(let hash): "simple S2K, \(hash)"
        case .salted(let hash, _): "salted S2K, \(hash)"
        case .iterated(let hash, _, let coded): "iterated and salted S2K, \(hash), \(ByteCount(Self.octetCount(coded)))"
        case .argon2(_, let passes, let lanes, let exponent):
            "Argon2id, \(ByteCount(1024 << Int(min(exponent, 31)))), t=\(passes), p=\(lanes)"
        }
    }
}

/// How hard a new password is made to guess.
package enum PasswordCost: Sendable, Equatable {
    case iterated(codedCount: UInt8)
    case argon2(passes: UInt8, lanes: UInt8, memoryExponent: UInt8)

    /// Returns a specifier with a fresh salt.
    func makeSpecifier() -> StringToKey {
        switch self {
        case .iterated(let count): .iterated(.sha256, salt: Random.bytes(8), codedCount: count)
        case .argon2(let passes, let lanes, let exponent):
            .argon2(salt: Random.bytes(16), passes: passes, lanes: lanes, memoryExponent: exponent)
        }
    }
}
