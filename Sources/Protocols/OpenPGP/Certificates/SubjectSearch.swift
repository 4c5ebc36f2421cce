import Primitives

/// Finds the component that a signature is about, where its place in the input does not say.
///
/// Each try costs a hash. Among the few short components that real certificates have, every signature is tried, so no junk
/// can use up the search. Among more, and where a signature's digest prefix is wrong, the tries are rationed.
struct SubjectSearch {
    typealias Match = (position: Int, signature: Signature)
    private typealias Try = (position: Int, digest: [UInt8])
    /// The components that a type of signature can be about, and the bytes that hashing them all takes.
    private typealias Candidates = (positions: [Int], size: Int)

    private static let fewComponents: Int = 64
    private static let fewBytes: Int = 32 << 10
    /// Anything longer is a picture, which is not searched.
    private static let longestSubject: Int = 8 << 10

    private let primaryKey: PublicKey
    private let components: [Component]
    private var candidates: [SignatureType: Candidates] = [:]
    /// Each try counts for 512 bytes more than it hashes, so that there are up to a million.
    private var bytesLeft: Int = 640 << 20
    private var blindVerificationsLeft: Int = 32

    init(primaryKey: PublicKey, components: [Component]) {
        self.primaryKey = primaryKey
        self.components = components
    }

    /// The component over which `key` made `signature`, and the signature with the right digest prefix.
    mutating func subject(of signature: Signature, by key: PublicKey) -> Match? {
        let all: [Try] = tries(for: signature)
        var chosen: [Try] = all.filter { signature.hasPrefix(of: $0.digest) }
        // Nothing signs the prefix, so a wrong one must not hide a revocation, least of all the key's own.
        if signature.type == .keyRevocation, key.fingerprint == primaryKey.fingerprint {
            chosen = all
        } else if chosen.isEmpty, signature.type.isRevocation {
            chosen = Array(all.prefix(blindVerificationsLeft))
            blindVerificationsLeft -= chosen.count
        }
        guard let found = chosen.first(where: { signature.isValid(digest: $0.digest, by: key) }),
            let repaired = try? signature.withPrefix(of: found.digest)
        else { return nil }
        return (found.position, repaired)
    }

    /// The first component that fits the digest prefix, which proves nothing.
    mutating func likelySubject(of signature: Signature) -> Int? {
        tries(for: signature).first { signature.hasPrefix(of: $0.digest) }?.position
    }

    private mutating func tries(for signature: Signature) -> [Try] {
        let (fitting, subjectSize): Candidates = candidates(for: signature.type)
        let hashed: Int = subjectSize + fitting.count * signature.hashedFields.count
        if fitting != [0], fitting.count > Self.fewComponents || hashed > Self.fewBytes {
            let cost: Int = hashed + 512 * fitting.count
            guard cost <= bytesLeft else { return [] }
            bytesLeft -= cost
        }
        return fitting.compactMap { position in
            let subject: [UInt8] = components[position].signedBytes(
                under: primaryKey, signatureVersion: signature.version)
            return (try? signature.digest(over: subject)).map { (position, $0) }
        }
    }

    private mutating func candidates(for type: SignatureType) -> Candidates {
        if let known = candidates[type] { return known }
        let positions: [Int] = components.indices.filter { position in
            components[position].takes(type)
                && (position == 0 || components[position].packet.body.count <= Self.longestSubject)
        }
        let size: Int = positions.reduce(0) { $0 + components[$1].signedBytes(under: primaryKey).count }
        candidates[type] = (positions, size)
        return (positions, size)
    }
}
