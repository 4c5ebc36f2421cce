import Primitives

// GnuPG 2.2 and rpm 4.18 refuse a whole certificate over one packet that they cannot parse, and anyone can add such a
// packet. docs/policy.md lists what is therefore left out of an export.

extension Certificate {
    /// rpm reads no larger certificate.
    private static let sizeLimitOfRPM: Int = 65_535
    /// GnuPG stores no certificate of more than 5 MiB, with what it adds itself.
    private static let sizeLimitOfGnuPG: Int = 4 << 20

    /// The certificate without those of the owner's own packets that GnuPG 2.2 cannot read, which may be revocations.
    /// It is only for a copy that comes with the whole. Nil if GnuPG cannot read the key even so.
    package var partReadByGnuPG: Certificate? {
        guard primaryKey.isReadByGnuPG else { return nil }
        let readable: Certificate = changing { component in
            let isPrimaryKey: Bool = component.rank == 0
            component.selfSignatures = component.plainSelfSignatures(under: primaryKey).filter {
                $0.isReadByGnuPG && !(isPrimaryKey && $0.type == .certificationRevocation)
            }
            component.designatedRevocations.removeAll { !$0.signature.plain(by: $0.revoker).isReadByGnuPG }
        }
        .filtered { $0.isReadByGnuPG && ($0.rank != 1 || !$0.selfSignatures.isEmpty) }
        guard !readable.userIDs.isEmpty else { return nil }
        return readable
    }

    /// The packets that GnuPG 2.2 can read, and for an Ed25519 key rpm too. Only a version 4 key loses any. A verified
    /// revocation always stays, and so does every subkey for which `isWanted` holds.
    package func portablePackets(at time: Time, keeping isWanted: (PublicKey) -> Bool = { _ in false }) -> [Packet] {
        guard primaryKey.version == 4 else {
            return changing { $0.selfSignatures = $0.plainSelfSignatures(under: primaryKey) }.packets
        }
        let isForRPM: Bool = primaryKey.isKeptReadableToRPM
        var own: Certificate = filtered { component in
            guard component.rank == 2, component.selfSignatures.isEmpty else { return true }
            return component.key.map { !isForRPM || isWanted($0) } ?? false
        }
        if isForRPM, own.essentialPackets.encoded.count > Self.sizeLimitOfRPM {
            own = own.withoutSupersededBindings(at: time)
        }

        let unchecked: [Int: [Signature]] = own.placed(own.uncheckedRevocations.filter(\.isReadByGnuPG))
        let signed: [[Packet]] = own.components.enumerated().map { position, component in
            let byOthers: [Signature] =
                component.designatedRevocations.map { $0.signature.plain(by: $0.revoker) }
                + unchecked[position, default: []]
            return [component.packet]
                + component.portableSignatures(and: byOthers, under: primaryKey, isForRPM).map(\.packet)
        }
        var room: Int = (isForRPM ? Self.sizeLimitOfRPM : Self.sizeLimitOfGnuPG) - signed.flatMap { $0 }.encoded.count
        return zip(own.components, signed).flatMap {
            $1 + $0.portableForeignPackets(under: primaryKey, isForRPM, room: &room)
        }
    }

    /// Whether rpm refuses it over a self-signature that the next renewal would replace.
    package var needsRenewalForRPM: Bool {
        guard primaryKey.isKeptReadableToRPM else { return false }
        return components.contains { component in
            let bindings: [Signature] = component.bindings
            let newest: [Signature] = bindings.filter { $0.created == bindings.last?.created }
            return !newest.isEmpty && newest.allSatisfy(\.hasCriticalExpiry)
        }
    }
}

extension Component {
    /// rpm wants a subkey's binding first, and a critical expiry in no signature, not even a superseded one.
    fileprivate func portableSignatures(and byOthers: [Signature], under primary: PublicKey, _ isForRPM: Bool)
        -> [Signature]
    {
        let plain: [Signature] = plainSelfSignatures(under: primary)
        let revocations: [Signature] = byOthers + plain.filter(\.type.isRevocation)
        var bindings: [Signature] = plain.filter { !$0.type.isRevocation }
        guard isForRPM else { return revocations + bindings }
        let successors: [Signature] = bindings.filter { !$0.hasCriticalExpiry && !$0.isDesignation }
        if let latest = successors.map(\.created).max() {
            bindings.removeAll { $0.hasCriticalExpiry && $0.designatedRevokers.isEmpty && $0.created <= latest }
        }
        return isSubkey ? bindings + revocations : revocations + bindings
    }

    /// The signatures by others that can be read and that `room` bytes hold.
    fileprivate func portableForeignPackets(under primary: PublicKey, _ isForRPM: Bool, room: inout Int) -> [Packet] {
        foreignPackets.admitted { packet in
            guard packet.type == .signature, let signature = try? Signature(packet.body) else { return false }
            // GnuPG gives up at a Certification Revocation that follows the primary key, and at a signature in the
            // owner's name that stands in the wrong place.
            let fitsHere: Bool = takes(signature.type) && (rank == 1 || signature.type != .certificationRevocation)
            let isRead: Bool = signature.isReadByGnuPG && (!isForRPM || signature.isReadByRPM)
            let size: Int = packet.header.count + packet.body.count
            guard fitsHere, !signature.mayBeBy(primary.fingerprint), isRead, size <= room else { return false }
            room -= size
            return true
        }
    }

    /// Whether GnuPG 2.2 can read the subject.
    fileprivate var isReadByGnuPG: Bool {
        switch subject {
        case .primaryKey(let key), .subkey(let key): key.isReadByGnuPG
        case .userID(let userID): userID.bytes.count <= 2048
        case .userAttribute(let body): (1...1 << 20).contains(body.count)
        case .unknownSubkey: false
        }
    }
}

extension PublicKey {
    /// Whether a certificate with this primary key is written so that rpm reads it. Those of the default profile are.
    var isKeptReadableToRPM: Bool { version == 4 && algorithm == .edDSALegacy }

    fileprivate var isReadByGnuPG: Bool {
        let numbers: [[UInt8]]
        switch material {
        case .rsa(let n, let e): numbers = [n, e]
        case .dsa(let p, let q, let g, let y): numbers = [p, q, g, y]
        case .elGamal(let p, let g, let y): numbers = [p, g, y]
        case .ecdsa(_, let point): numbers = [point]
        case .edDSA(_, let point) where algorithm == .edDSALegacy: numbers = [point]
        case .ecdh(let key): numbers = [key.point]
        case .edDSA, .montgomery, .unsupported: return false
        }
        return version == 4 && numbers.allSatisfy { (1...Signature.longestNumber).contains($0.count) }
    }
}

extension Signature {
    /// GnuPG refuses a larger subpacket area, and a longer number.
    private static let largestArea: Int = 10_000
    fileprivate static let longestNumber: Int = 2048

    var hasCriticalExpiry: Bool { hashed.contains { $0.kind == .keyExpirationTime && $0.isCritical } }

    fileprivate var isReadByGnuPG: Bool {
        guard [3, 4].contains(packet.body.first), hashedFields.count <= Self.largestArea,
            unhashedSize <= Self.largestArea
        else {
            return false
        }
        guard (hashed + unhashed).allSatisfy(\.isReadByGnuPG),
            !hasMalformedUnhashedSubpacket
        else { return false }
        guard !hasNativeValue else { return value.count <= Self.longestNumber }
        return publicKeyAlgorithm.canSign && numbers?.allSatisfy { $0.count <= Self.longestNumber } == true
    }

    /// rpm knows three algorithms and three kinds of subpacket, and takes each of those once.
    fileprivate var isReadByRPM: Bool {
        let known: [Subpacket.Kind?] = [.creationTime, .issuerKeyID, .keyFlags]
        let all: [Subpacket] = hashed + unhashed
        return [.rsa, .dsa, .edDSALegacy].contains(publicKeyAlgorithm)
            && hashed.allSatisfy { !$0.isCritical || known.contains($0.kind) }
            && hasUsualUnhashedArea
            && all.count { $0.kind == .creationTime } <= 1 && all.count { $0.kind == .keyFlags } <= 1
    }

    /// Whether the unhashed area is short and holds only what programs put there: the issuer and a back-signature.
    private var hasUsualUnhashedArea: Bool {
        let usual: [Subpacket.Kind?] = [.issuerKeyID, .issuerFingerprint, .embeddedSignature]
        return unhashedSize <= 4096 && !hasMalformedUnhashedSubpacket
            && unhashed.allSatisfy { !$0.isCritical && usual.contains($0.kind) }
    }
}

extension Subpacket {
    /// Whether the body is as long as its type prescribes, for the types that GnuPG checks and parsing here does not.
    fileprivate var isReadByGnuPG: Bool {
        switch kind {
        case .trust: body.count == 2
        case .revocationKey: body.count >= 22
        case .issuerFingerprint: body.count >= 21
        case .revocationReason: !body.isEmpty
        case .embeddedSignature: (try? Signature(body)) != nil
        case .notation:
            body.count >= 8 && body.count == 8 + [4, 6].reduce(0) { $0 + Int(body[$1]) << 8 + Int(body[$1 + 1]) }
        // GnuPG also checks LibrePGP's Key Block subpacket.
        default: id != 38
        }
    }
}
