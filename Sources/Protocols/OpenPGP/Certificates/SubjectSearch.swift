import Primitives

/// Finds the component that a signature is about, where its place in the input does not say.
///
/// Each attempt costs a hash. Among the few short components that real certificates have, every signature is tried, so
/// no junk can use up the search. Among more, and where a signature's digest prefix is wrong, the attempts are limited.
struct SubjectSearch {
    typealias Match = (position: Int, signature: Signature)
    private typealias Attempt = (position: Int, digest: [UInt8])
    /// The positions of the components that a type of signature can be about, and the total size of their subjects.
    private typealias Candidates = (positions: [Int], size: Int)

    private static let fewComponents: Int = 64
    private static let fewBytes: Int = 32 << 10
    /// A longer subject is a picture, which is not searched.
    private static let longestSubject: Int = 8 << 10
    private static let attemptOverhead: Int = 512

    private let primaryKey: PublicKey
    private let components: [Component]
    private var candidates: [SignatureType: Candidates] = [:]
    /// The bytes that limited attempts may still hash. Each is charged `attemptOverhead` more, so that there are up to
    /// a million.
    private var bytesLeft: Int = 640 << 20
    /// How many more verifications may be spent on revocations whose digest prefix fits no component.
    private var blindVerificationsLeft: Int = 32

    init(primaryKey: PublicKey, components: [Component]) {
        self.primaryKey = primaryKey
        self.components = components
    }

    /// Returns the component over which `key` made `signature`, and the signature with the right digest prefix.
    mutating func subject(of signature: Signature, by key: PublicKey) -> Match? {
        let chosen: [Attempt] = attemptsToVerify(for: signature, by: key)
        guard let found = chosen.first(where: { signature.isValid(digest: $0.digest, by: key) }),
            let repaired = try? signature.withPrefix(of: found.digest)
        else { return nil }
        return (found.position, repaired)
    }

    /// Returns the position of the first component that fits the digest prefix, which proves nothing.
    mutating func likelySubject(of signature: Signature) -> Int? {
        attempts(for: signature).first { signature.hasPrefix(of: $0.digest) }?.position
    }

    /// Nothing signs the digest prefix, so a wrong one must not hide a revocation, least of all the key's own.
    private mutating func attemptsToVerify(for signature: Signature, by key: PublicKey) -> [Attempt] {
        let all: [Attempt] = attempts(for: signature)
        let isOwnKeyRevocation: Bool = signature.type == .keyRevocation && key.fingerprint == primaryKey.fingerprint
        if isOwnKeyRevocation { return all }
        let fitting: [Attempt] = all.filter { signature.hasPrefix(of: $0.digest) }
        guard fitting.isEmpty, signature.type.isRevocation else { return fitting }
        let blind: [Attempt] = Array(all.prefix(blindVerificationsLeft))
        blindVerificationsLeft -= blind.count
        return blind
    }

    /// Hashes the signature over each component that it can be about, or over none if that would pass the limit.
    private mutating func attempts(for signature: Signature) -> [Attempt] {
        let (positions, subjectSize): Candidates = candidates(for: signature.type)
        let hashedSize: Int = subjectSize + positions.count * signature.hashedFields.count
        let isOnlyPrimaryKey: Bool = positions == [0]
        let isCheap: Bool = positions.count <= Self.fewComponents && hashedSize <= Self.fewBytes
        if !isOnlyPrimaryKey, !isCheap {
            let cost: Int = hashedSize + Self.attemptOverhead * positions.count
            guard cost <= bytesLeft else { return [] }
            bytesLeft -= cost
        }
        return positions.compactMap { position in
            let subject: [UInt8] = components[position].signedBytes(
                under: primaryKey, signatureVersion: signature.version)
            return (try? signature.digest(over: subject)).map { (position, $0) }
        }
    }

    private mutating func candidates(for type: SignatureType) -> Candidates {
        if let known = candidates[type] { return known }
        let positions: [Int] = components.indices.filter { position in
            guard components[position].canBeSubject(of: type) else { return false }
            return position == 0 || components[position].packet.body.count <= Self.longestSubject
        }
        let size: Int = positions.reduce(0) { $0 + components[$1].signedBytes(under: primaryKey).count }
        candidates[type] = (positions, size)
        return (positions, size)
    }
}
