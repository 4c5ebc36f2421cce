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

    package let subject: Subject
    /// By the primary key. In a `Certificate` each has been verified; before that they only claim to be.
    package internal(set) var selfSignatures: [Signature] = []
    var designatedRevocations: [DesignatedRevocation] = []
    /// Signatures by others, and packets that are not understood. No decision rests on them.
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

    /// Where the grammar puts it: the primary key, then identities, then subkeys.
    var rank: Int {
        switch subject {
        case .primaryKey: 0
        case .userID, .userAttribute: 1
        case .subkey, .unknownSubkey: 2
        }
    }

    /// Whether a signature of `type` can be about this component. On the primary key, a Certification Revocation
    /// cancels Direct Key signatures (RFC 9580, 5.2.1.13).
    func takes(_ type: SignatureType) -> Bool {
        switch subject {
        case .primaryKey: type == .directKey || type == .keyRevocation || type == .certificationRevocation
        case .userID, .userAttribute: type.isCertification || type == .certificationRevocation
        case .subkey: type == .subkeyBinding || type == .subkeyRevocation
        case .unknownSubkey: false
        }
    }

    /// What a signature over this component hashes (RFC 9580, 5.2.4). Version 3 puts no header before an identity.
    func signedBytes(under primary: PublicKey, signatureVersion: UInt8 = 4) -> [UInt8] {
        func identity(_ mark: UInt8, _ body: [UInt8]) -> [UInt8] {
            primary.framed + (signatureVersion == 3 ? body : [mark] + body.prefixed(lengthWidth: 4))
        }
        return switch subject {
        case .primaryKey, .unknownSubkey: primary.framed
        case .userID(let userID): identity(0xB4, userID.bytes)
        case .userAttribute(let body): identity(0xD1, [UInt8](revealing: body))
        case .subkey(let key): primary.framed + key.framed
        }
    }

    /// The signatures in `binding` by which the subkey has consented to being bound (RFC 9580, 5.2.1.9), whatever
    /// the policy says of them.
    func backSignatures(in binding: Signature, under primary: PublicKey) -> [Signature] {
        guard case .subkey(let key) = subject else { return [] }
        return binding.embeddedSignatures.filter {
            $0.type == .primaryKeyBinding && $0.isValid(over: signedBytes(under: primary), by: key)
        }
    }

    /// When the subkey's consent in `binding` ends. Nil if the policy accepts no back-signature in it. One that is
    /// dated after `now` does not count yet.
    func endOfConsent(in binding: Signature, under primary: PublicKey, now: Time? = nil) -> Time? {
        backSignatures(in: binding, under: primary)
            .filter { $0.bindingProblem == nil && $0.created <= (now ?? $0.created) + Policy.clockTolerance }
            .map { $0.expires ?? Time(seconds: .max) }.max()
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
            let ends: [Int] = [kept, signature].map { endOfConsent(in: $0, under: primary)?.seconds ?? .min }
            unique[position] = plain(ends[0] < ends[1] ? signature : kept, under: primary)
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
