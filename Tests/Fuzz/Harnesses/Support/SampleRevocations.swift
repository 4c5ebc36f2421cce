import OpenPGP
import Primitives
import TestSupport

/// The revocations that the sample keys have made in seeds, and the certificates that they are about.
struct SampleRevocations: Sendable {
    /// A revocation that must count wherever its subject and its maker's authority are at hand.
    struct Genuine: Sendable {
        let packet: Packet
        let certificate: Fingerprint
        let subject: Fingerprint
        let maker: Fingerprint
    }

    static let shared = Result { try SampleRevocations(SampleKey.all.get()) }

    /// A certificate that names `revoker` as its designated revoker.
    let owner: [Packet]
    let revoker: [Packet]
    /// The revoker's revocations of the owner's primary key and subkey.
    let designated: [Genuine]
    /// Each sample's revocations of its own primary key and subkey.
    let own: [Genuine]
    /// The owner's revocation of the revoker, who has not allowed that.
    let unauthorized: Packet

    var all: [Genuine] { own + designated }

    private init(_ samples: [SampleKey]) throws {
        let (owner, revoker) = (samples[0], samples[1])
        let (ownerKey, revokerKey) = (owner.primary.publicKey, revoker.primary.publicKey)
        let naming = [Subpacket.Kind.revocationKey.rawValue, 0x80, revokerKey.algorithm.id]
        let designation = try owner.primary.sign(.directKey, over: [ownerKey], naming + revokerKey.fingerprint.bytes)
        self.owner = owner.certificate.packets.prefix(1) + [designation] + owner.certificate.packets.dropFirst()
        self.revoker = revoker.certificate.packets

        let reason = [Subpacket.Kind.revocationReason.rawValue, RevocationReason.compromised.id]
        unauthorized = try owner.primary.sign(.keyRevocation, over: [revokerKey], reason)
        designated = try [[ownerKey], [ownerKey, owner.subkey.publicKey]].map { keys in
            let type: SignatureType = keys.count == 1 ? .keyRevocation : .subkeyRevocation
            return Genuine(
                packet: try revoker.primary.sign(type, over: keys, reason), certificate: ownerKey.fingerprint,
                subject: keys[keys.count - 1].fingerprint, maker: revokerKey.fingerprint)
        }
        own = try samples.flatMap { sample in
            let certifier = Certifier(primaryKey: sample.primary, at: sampleTime + Time.secondsPerDay)
            let (primary, subkey) = (sample.primary.publicKey, sample.subkey.publicKey)
            return try [(Component.Subject.primaryKey(primary), primary), (.subkey(subkey), subkey)].map { part, key in
                Genuine(
                    packet: try certifier.revocation(of: part, reason: .superseded).packet,
                    certificate: primary.fingerprint, subject: key.fingerprint, maker: primary.fingerprint)
            }
        }
    }

    /// Throws if one of `certificates` is revoked by a key that has no say, or has a revoker that it never named.
    func checkNothingIsForged(in certificates: [Certificate]) throws {
        let samples = Set(own.map(\.certificate))
        for certificate in certificates where samples.contains(certificate.fingerprint) {
            let allowed = designated.filter { $0.certificate == certificate.fingerprint }.map(\.maker)
            try require(certificate.designatedRevokers.allSatisfy(allowed.contains), "no revoker can be forged")
            try require(
                certificate.designatedRevocations.allSatisfy {
                    certificate.designatedRevokers.contains($0.revoker.fingerprint)
                },
                "only a designated revoker revokes another's key")
            let reasons = certificate.revocations.values.map(\.reason)
            try require(
                !reasons.contains(.compromised) || !certificate.designatedRevokers.isEmpty,
                "a stranger's revocation does not count")
        }
    }
}

extension SecretKey {
    /// A signature over `keys` with one more subpacket, of the kinds that the product reads and never makes. All keys
    /// are of version 4, and this one is an Ed25519 sample (RFC 9580, 5.2.3 and 5.2.4).
    fileprivate func sign(_ type: SignatureType, over keys: [PublicKey], _ subpacket: [UInt8]) throws -> Packet {
        let subpackets = [
            [Subpacket.Kind.creationTime.rawValue] + sampleTime.seconds.bigEndianBytes(4),
            [Subpacket.Kind.issuerFingerprint.rawValue, 4] + publicKey.fingerprint.bytes, subpacket,
        ]
        let area = subpackets.flatMap { $0.prefixed(lengthWidth: 1) }
        let hashed = [4, type.id, publicKey.algorithm.id, HashAlgorithm.sha512.id] + area.prefixed(lengthWidth: 2)
        let subject: [UInt8] = keys.flatMap { [0x99] + $0.body.prefixed(lengthWidth: 2) }
        let trailer: [UInt8] = [4, 0xFF] + hashed.count.bigEndianBytes(4)
        let digest: [UInt8] = try Hash(.sha512).update(subject + hashed + trailer).digest()
        let native = try EdwardsCurve.ed25519.sign(digest, seed: SecretBytes(Self.scalar(32)))
        func number(_ half: ArraySlice<UInt8>) -> [UInt8] { mpi(Array(half.drop { $0 == 0 })) }
        let numbers: [UInt8] = number(native[..<32]) + number(native[32...])
        let value = publicKey.algorithm == .edDSALegacy ? numbers : native
        return Packet(.signature, hashed + [0, 0] + Array(digest.prefix(2)) + value)
    }
}
