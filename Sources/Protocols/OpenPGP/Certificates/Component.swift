import Primitives

/// One part of a certificate with the signatures that follow it (RFC 9580, 10.1).
package struct Component: Sendable {
    package enum Subject: Sendable {
        case primaryKey(PublicKey)
        case userID(UserID)
        case userAttribute(Block)
        case subkey(PublicKey)
        /// A subkey of a version that is not known here. It is only passed on.
        case unknownSubkey(Block)
    }

    /// The three kinds of component, in the order of the grammar.
    enum Role: Int { case primaryKey, userIDOrAttribute, subkey }

    package let subject: Subject
    /// The signatures by the primary key. In a `Certificate` each has been verified; before that, they only claim it.
    package internal(set) var selfSignatures: [Signature] = []
    package internal(set) var designatedRevocations: [DesignatedRevocation] = []
    /// Signatures by others, and packets that are not understood. The policy ignores them.
    package internal(set) var foreignPackets: [Packet] = []

    package var key: PublicKey? {
        switch subject {
        case .primaryKey(let key), .subkey(let key): key
        case .userID, .userAttribute, .unknownSubkey: nil
        }
    }

    package var userID: UserID? { if case .userID(let userID) = subject { userID } else { nil } }
    package var isSubkey: Bool { if case .subkey = subject { true } else { false } }
    var isUnknownSubkey: Bool { if case .unknownSubkey = subject { true } else { false } }

    var packet: Packet {
        switch subject {
        case .primaryKey(let key): Packet(.publicKey, key.body)
        case .userID(let userID): Packet(.userID, userID.bytes)
        case .userAttribute(let body): Packet(.userAttribute, body)
        case .subkey(let key): Packet(.publicSubkey, key.body)
        case .unknownSubkey(let body): Packet(.publicSubkey, body)
        }
    }

    /// The identity is equal for components with the same subject.
    package var identity: [UInt8] { packet.identity }

    var role: Role {
        switch subject {
        case .primaryKey: .primaryKey
        case .userID, .userAttribute: .userIDOrAttribute
        case .subkey, .unknownSubkey: .subkey
        }
    }

    package var foreignSignatures: [Signature] { foreignPackets.compactMap(\.signature) }
    var selfRevocations: [Signature] { selfSignatures.filter(\.type.isRevocation) }
    /// The self-signatures with the revocations first, as the grammar has them.
    var orderedSelfSignatures: [Signature] { selfRevocations + selfSignatures.filter { !$0.type.isRevocation } }
    var certificationRevocations: [Signature] { selfSignatures.filter { $0.type == .certificationRevocation } }

    /// Whether a signature of `type` can be about this component. On the primary key, a Certification Revocation
    /// cancels Direct Key signatures (RFC 9580, 5.2.1.13).
    func canBeSubject(of type: SignatureType) -> Bool {
        switch subject {
        case .primaryKey: type == .directKey || type == .keyRevocation || type == .certificationRevocation
        case .userID, .userAttribute: type.isCertification || type == .certificationRevocation
        case .subkey: type == .subkeyBinding || type == .subkeyRevocation
        case .unknownSubkey: false
        }
    }

    /// Returns what a signature over this component hashes (RFC 9580, 5.2.4). A version 3 signature puts no header
    /// before a user ID or attribute.
    func signedBytes(under primary: PublicKey, signatureVersion: UInt8 = 4) -> [UInt8] {
        func framed(_ tag: UInt8, _ body: [UInt8]) -> [UInt8] {
            signatureVersion == 3 ? body : [tag] + body.prefixed(lengthWidth: 4)
        }
        return switch subject {
        case .primaryKey, .unknownSubkey: primary.framed
        case .userID(let userID): primary.framed + framed(0xB4, userID.bytes)
        case .userAttribute(let body): primary.framed + framed(0xD1, [UInt8](revealing: body))
        case .subkey(let key): primary.framed + key.framed
        }
    }

    /// Returns the signatures in `binding` by which the subkey has consented to being bound (RFC 9580, 5.2.1.9),
    /// whatever the policy says of them.
    func backSignatures(in binding: Signature, under primary: PublicKey) -> [Signature] {
        guard case .subkey(let key) = subject else { return [] }
        return binding.embeddedSignatures.filter {
            $0.type == .primaryKeyBinding && $0.isValid(over: signedBytes(under: primary), by: key)
        }
    }

    /// Returns when the last back-signature in `binding` expires, or nil if the policy accepts none. One that is dated
    /// after `now` does not count yet.
    func backSignatureExpiry(in binding: Signature, under primary: PublicKey, now: Time? = nil) -> Time? {
        var accepted: [Signature] = backSignatures(in: binding, under: primary).filter { $0.bindingProblem == nil }
        if let now { accepted.removeAll { $0.created.isInFuture(at: now) } }
        let never = Time(seconds: .max)
        return accepted.map { $0.expires ?? never }.max()
    }

    /// Leaves one of each signature. Anyone can change a signature's unhashed area, so copies that differ only there
    /// count as one. Of those, the one whose back-signature lasts longest stays, in its plain form.
    mutating func removeDuplicates(under primary: PublicKey) {
        var positions: [[UInt8]: Int] = [:]
        var unique: [Signature] = []
        for signature in selfSignatures {
            guard let position = positions[signature.identity] else {
                positions[signature.identity] = unique.count
                unique.append(signature)
                continue
            }
            let kept: Signature = unique[position]
            guard !kept.packet.body.elementsEqual(signature.packet.body) else { continue }
            let keptExpiry: Int = backSignatureExpiry(in: kept, under: primary)?.seconds ?? .min
            let copyExpiry: Int = backSignatureExpiry(in: signature, under: primary)?.seconds ?? .min
            unique[position] = plain(copyExpiry > keptExpiry ? signature : kept, under: primary)
        }
        selfSignatures = unique
        designatedRevocations = designatedRevocations.unique(by: \.signature.identity)
        foreignPackets = foreignPackets.unique(by: \.identity)
    }
}

extension Packet {
    /// The identity is equal for equal packets.
    package var identity: [UInt8] { [type.id] + [UInt8](revealing: body) }
}

extension Signature {
    /// The identity is equal for signatures that say the same. It identifies only those that have been verified.
    var identity: [UInt8] { [UInt8](revealing: hashedFields) + salt }

    /// The content is equal for copies of one signature, whatever became of the parts that nothing signs.
    package var content: [UInt8] { identity + plainValue }
}
