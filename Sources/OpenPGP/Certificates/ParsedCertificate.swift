import Primitives

/// A certificate or a secret key as it was read. Nothing in it is believed until `verified` has run.
package struct ParsedCertificate: Sendable {
    /// A self-signature in the wrong place is tried on every component, in a certificate with no more than this many.
    private static let mostComponentsToSearch: Int = 32

    package let primaryKey: PublicKey
    package internal(set) var components: [Component]
    /// The secret parts that came with it, stubs included.
    package internal(set) var secrets: [SecretKeyPacket] = []
    /// How many signatures by others were left out, past `Limit.foreignSignatures`.
    package internal(set) var omittedSignatures: Int = 0
    /// Why secret subkeys of an unknown version or algorithm were left out. Whoever imports the key should be told.
    package internal(set) var omittedSecrets: [OpenPGPError] = []

    package var fingerprint: Fingerprint { primaryKey.fingerprint }

    package func hasKey(_ handle: KeyHandle) -> Bool {
        components.contains { $0.key.map { handle.matches($0.fingerprint) } ?? false }
    }

    /// Verifies the self-signatures and drops the bad ones, along with what is then bound by none: anyone can append
    /// a user ID or a subkey. A subkey that came with its secret always stays, since it may open old messages.
    package func verified() throws -> Certificate {
        guard primaryKey.isSupported else { throw OpenPGPError.unsupportedAlgorithm(primaryKey.algorithmName) }
        var checked: [Component] = components.map { Component(subject: $0.subject, foreignPackets: $0.foreignPackets) }
        var checker: SelfSignatureChecker = SelfSignatureChecker(primaryKey: primaryKey)
        let others: [Int] = components.count <= Self.mostComponentsToSearch ? Array(components.indices) : []
        for (position, component) in components.enumerated() {
            for signature in component.selfSignatures.unique(by: \.packet.identity) {
                let places: [Int] = [position] + others.filter { $0 != position }
                if let place = try places.first(where: { try checker.holds(signature, over: components[$0]) }) {
                    checked[place].selfSignatures.append(signature)
                }
            }
        }
        let withSecret: Set<Fingerprint> = Set(secrets.filter { !$0.isStub }.map(\.publicKey.fingerprint))
        let kept: [Component] = checked.filter { component in
            switch component.subject {
            case .primaryKey, .unknownSubkey: true
            case .userID, .userAttribute: !component.selfSignatures.isEmpty
            case .subkey(let key): !component.selfSignatures.isEmpty || withSecret.contains(key.fingerprint)
            }
        }
        return Certificate(primaryKey: primaryKey, components: kept)
    }
}

/// Verifies the self-signatures of one certificate, within the limits on what that may cost.
private struct SelfSignatureChecker {
    private let primaryKey: PublicKey
    private var hashedBytes: Int = 0
    private var verifications: Int = 0

    init(primaryKey: PublicKey) { self.primaryKey = primaryKey }

    mutating func holds(_ signature: Signature, over component: Component) throws -> Bool {
        guard component.takes(signature.type) else { return false }
        let subject: [UInt8] = component.signedBytes(under: primaryKey, signatureVersion: signature.version)
        hashedBytes += subject.count + signature.hashedFields.count
        try Limit.selfSignatureWork.check(hashedBytes)
        let digest: [UInt8] = try signature.digest(of: signature.startHash().update(subject))
        guard signature.mayBeOver(digest) else { return false }
        verifications += 1
        try Limit.selfSignatures.check(verifications)
        return signature.holds(digest: digest, by: primaryKey)
    }
}
