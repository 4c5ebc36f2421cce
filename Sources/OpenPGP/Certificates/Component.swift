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
    /// Signatures by others, and packets that are not understood. No decision rests on them.
    package internal(set) var foreignPackets: [Packet] = []

    package var key: PublicKey? {
        switch subject {
        case .primaryKey(let key), .subkey(let key): key
        case .userID, .userAttribute, .unknownSubkey: nil
        }
    }

    package var userID: UserID? { if case .userID(let userID) = subject { userID } else { nil } }

    var packet: Packet {
        switch subject {
        case .primaryKey(let key): Packet(.publicKey, key.body)
        case .userID(let userID): Packet(.userID, userID.bytes)
        case .userAttribute(let body): Packet(.userAttribute, body)
        case .subkey(let key): Packet(.publicSubkey, key.body)
        case .unknownSubkey(let body): Packet(.publicSubkey, body)
        }
    }

    /// Where the grammar puts it: the primary key, then identities, then subkeys.
    var rank: Int {
        switch subject {
        case .primaryKey: 0
        case .userID, .userAttribute: 1
        case .subkey, .unknownSubkey: 2
        }
    }

    /// Whether a signature of `type` can be about this component.
    func takes(_ type: SignatureType) -> Bool {
        switch subject {
        case .primaryKey: type == .directKey || type == .keyRevocation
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

    /// Whether `binding` holds the subkey's own consent to being bound (RFC 9580, 5.2.1.9).
    func hasBackSignature(in binding: Signature, under primary: PublicKey) -> Bool {
        guard case .subkey(let key) = subject else { return false }
        return binding.embeddedSignatures.contains {
            $0.type == .primaryKeyBinding && $0.bindingProblem == nil
                && $0.holds(over: signedBytes(under: primary), by: key)
        }
    }

    /// Leaves one of each signature. Anyone can change a signature's unhashed area, so copies that differ only there
    /// count as one, and the copy that stays is one with a good back-signature if any has one.
    mutating func removeDuplicates(under primary: PublicKey) {
        var positions: [[UInt8]: Int] = [:]
        var unique: [Signature] = []
        for signature in selfSignatures {
            let identity: [UInt8] = [UInt8](revealing: signature.hashedFields) + signature.salt
            guard let position = positions[identity] else {
                positions[identity] = unique.count
                unique.append(signature)
                continue
            }
            if !unique[position].packet.body.elementsEqual(signature.packet.body),
                !hasBackSignature(in: unique[position], under: primary), hasBackSignature(in: signature, under: primary)
            {
                unique[position] = signature
            }
        }
        selfSignatures = unique
        foreignPackets = foreignPackets.unique(by: \.identity)
    }
}

extension Packet {
    /// Equal for equal packets.
    var identity: [UInt8] { [type.id] + [UInt8](revealing: body) }
}
