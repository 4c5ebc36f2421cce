import Primitives

/// Reads certificates, secret keys and revocation certificates from a stream of packets, one at a time.
/// One that is bad is reported and passed over, so that it does not cost the rest.
package final class KeyringReader {
    package enum Entry: Sendable {
        case certificate(ParsedCertificate)
        /// A revocation that stands by itself (RFC 9580, 10.1.3), or that of a key among the packets of another. It has
        /// not been verified.
        case revocation(Signature)
        /// `name` is its fingerprint or first user ID, where it has one.
        case unreadable(name: String?, OpenPGPError)
    }

    /// The revocations among the packets of the certificates that could not be read. What anyone can append to a
    /// certificate must not cost those.
    private(set) var salvagedRevocations: [Signature] = []

    /// The name of the certificate that was being read when the source threw.
    private(set) var interrupted: String?

    private let reader: PacketReader
    private let isBounded: Bool
    private var looseRevocations: [Signature] = []
    private var isAtStart: Bool = true
    /// Whether the framing was wrong, after which nothing says where the next packet starts.
    private var hasLostFraming: Bool = false

    /// Without `isBounded`, the limits on a certificate do not apply. That is only for what a store or a backup holds.
    package init(_ source: any Source, isBounded: Bool = true) {
        reader = PacketReader(source)
        self.isBounded = isBounded
    }

    /// Returns the next entry, or nil at the end. It throws if the data is something other than keys.
    package func next() throws -> Entry? {
        if let revocation = looseRevocations.popLast() { return .revocation(revocation) }
        guard !hasLostFraming else { return nil }
        defer { isAtStart = false }
        var builder = CertificateBuilder(isBounded: isBounded)
        do {
            guard let type = try reader.peekSignificant() else { return nil }
            if type == .signature, let revocation = try reader.takeWhole().revocation { return .revocation(revocation) }
            if isAtStart, !type.isPrimaryKey, let content = Content(startingWith: type) {
                if type == .signature { try? salvageRest() }
                throw OpenPGPError.unexpected(content, wanted: .key)
            }
            if type.isPrimaryKey { builder.add(try reader.takeWhole()) }
            while let type = try reader.peek(), !type.isPrimaryKey {
                if type.isFiller { try reader.take().drain() } else { builder.add(try reader.takeWhole()) }
            }
        } catch let error as OpenPGPError {
            if case .unexpected = error { throw error }
            hasLostFraming = true
            builder.fail(error)
        } catch {
            builder.fail(.truncated)
            salvagedRevocations += builder.salvagedRevocations + builder.looseRevocations
            interrupted = builder.name
            throw error
        }
        looseRevocations = builder.looseRevocations.reversed()
        salvagedRevocations += builder.salvagedRevocations
        return builder.entry
    }

    /// Takes the revocations from the signatures and keys that follow, up to the data of a message.
    private func salvageRest() throws {
        while let type = try reader.peek() {
            guard type == .signature || type.isPrimaryKey || Content(startingWith: type) == nil else { return }
            if type != .signature {
                try reader.take().drain()
            } else if let revocation = try reader.takeWhole().revocation {
                salvagedRevocations.append(revocation)
            }
        }
    }
}

extension Packet {
    /// A copy to keep. The original is a slice, which holds on to the whole block that it was read in.
    fileprivate var detached: Packet { Packet(type, Block(body)) }

    /// The packet as a signature, or nil if it is none or cannot be parsed.
    var signature: Signature? { type == .signature ? try? Signature(body) : nil }

    /// The packet as a revocation, or nil if it is none.
    var revocation: Signature? {
        guard type == .signature, let signature = detached.signature else { return nil }
        return signature.type.isRevocation ? signature : nil
    }
}

/// Sorts the packets of one certificate into its components.
private struct CertificateBuilder {
    private let isBounded: Bool
    private var certificate: ParsedCertificate?
    private var failure: OpenPGPError?
    private var firstUserID: UserID?
    private var size: Int = 0
    private var foreignCount: Int = 0
    /// Revocations of other keys that follow this one, as they do when files are joined.
    private(set) var looseRevocations: [Signature] = []
    /// The other revocations among the packets, which are collected once the certificate has failed.
    private(set) var salvagedRevocations: [Signature] = []

    init(isBounded: Bool) { self.isBounded = isBounded }

    var name: String? { certificate?.fingerprint.description ?? firstUserID?.text }

    var entry: KeyringReader.Entry {
        if let certificate, failure == nil { return .certificate(certificate) }
        return .unreadable(name: name, failure ?? .malformed("packets that belong to no key"))
    }

    mutating func add(_ packet: Packet) {
        if packet.type == .userID, firstUserID == nil { firstUserID = UserID(bytes: Array(packet.body.prefix(200))) }
        guard failure == nil else { return salvage(packet) }
        do {
            if certificate == nil { try start(with: packet) } else { try place(packet) }
            guard isBounded else { return }
            try Limit.certificateSize.check(size)
            try Limit.certificateComponents.check(certificate?.components.count ?? 0)
        } catch {
            if certificate == nil { salvage(packet) }
            fail(error as? OpenPGPError ?? .malformed("\(error)"))
        }
    }

    mutating func fail(_ error: OpenPGPError) {
        if failure == nil { salvagedRevocations += certificate?.allRevocations ?? [] }
        failure = error
    }

    private mutating func salvage(_ packet: Packet) {
        if let revocation = packet.revocation { salvagedRevocations.append(revocation) }
    }

    private mutating func start(with packet: Packet) throws {
        guard packet.type.isPrimaryKey else { throw OpenPGPError.malformed("a \(packet.type) packet before any key") }
        let secret: SecretKeyPacket? = packet.type == .secretKey ? try SecretKeyPacket(packet) : nil
        let key: PublicKey = try secret?.publicKey ?? PublicKey(packet.body)
        certificate = ParsedCertificate(
            primaryKey: key, components: [Component(subject: .primaryKey(key))], secrets: secret.map { [$0] } ?? [],
            isBounded: isBounded)
    }

    private mutating func place(_ packet: Packet) throws {
        let subject: Component.Subject
        switch packet.type {
        case .signature: return placeSignature(packet.detached)
        case _ where packet.type.isNonCritical: return placeForeign(packet.detached)
        case .userID: subject = .userID(UserID(bytes: [UInt8](revealing: packet.body)))
        case .userAttribute: subject = .userAttribute(packet.detached.body)
        case .publicSubkey: subject = (try? .subkey(PublicKey(packet.body))) ?? .unknownSubkey(packet.detached.body)
        case .secretSubkey:
            guard let secret = try secretSubkey(packet) else { return count(packet) }
            certificate?.secrets.append(secret)
            subject = .subkey(secret.publicKey)
        default: throw OpenPGPError.malformed("a \(packet.type) packet inside a certificate")
        }
        count(packet)
        certificate?.components.append(Component(subject: subject))
    }

    private mutating func count(_ packet: Packet) { size += packet.footprint }

    /// Returns nil for a subkey of an unknown kind, which is left out whole, since nothing says where its secret
    /// starts. A damaged one fails the whole key.
    private mutating func secretSubkey(_ packet: Packet) throws -> SecretKeyPacket? {
        do {
            return try SecretKeyPacket(packet)
        } catch let error as OpenPGPError {
            if case .malformed = error { throw error }
            certificate?.omittedSecrets.append(error)
            return nil
        }
    }

    private mutating func placeSignature(_ packet: Packet) {
        guard let primaryKey = certificate?.primaryKey, let last = certificate?.components.indices.last else { return }
        guard let signature = try? Signature(packet.body), signature.hashAlgorithm.isSupported else {
            return placeForeign(packet)
        }
        guard signature.mayBeBy(primaryKey.fingerprint) else { return placeSignature(ofAnother: signature, primaryKey) }
        let isAboutPrimaryKey: Bool = signature.type == .keyRevocation || signature.type == .directKey
        let followsUnknownSubkey: Bool = certificate?.components[last].isUnknownSubkey ?? false
        guard signature.type.isAboutKeys, isAboutPrimaryKey || !followsUnknownSubkey else {
            if signature.type.isRevocation { certificate?.revocations.append(signature) }
            return placeForeign(packet)
        }
        size += signature.footprint
        certificate?.components[isAboutPrimaryKey ? 0 : last].selfSignatures.append(signature)
    }

    /// Revocations do not count towards the limit on foreign packets, so that no flood can shut one out.
    /// The digest prefix tells a revocation that is about this certificate from one of another.
    private mutating func placeSignature(ofAnother signature: Signature, _ primaryKey: PublicKey) {
        let primary = Component(subject: .primaryKey(primaryKey))
        switch signature.type {
        case .keyRevocation where !primary.fitsPrefix(of: signature, under: primaryKey):
            looseRevocations.append(signature)
        case .keyRevocation, .subkeyRevocation: certificate?.revocations.append(signature)
        case .certificationRevocation:
            if !fitsLastUserID(signature, under: primaryKey) { certificate?.revocations.append(signature) }
            guard let last = certificate?.components.indices.last else { return }
            certificate?.components[last].foreignPackets.append(signature.packet)
        default: placeForeign(signature.packet)
        }
    }

    /// A user ID that is too long to hash again for each signature fits none.
    private func fitsLastUserID(_ signature: Signature, under primaryKey: PublicKey) -> Bool {
        guard let last = certificate?.components.last, let userID = last.userID else { return false }
        return userID.bytes.count <= 2048 && last.fitsPrefix(of: signature, under: primaryKey)
    }

    /// Anyone can add foreign packets, so too many of them must not make the certificate unusable.
    private mutating func placeForeign(_ packet: Packet) {
        guard let last = certificate?.components.indices.last, foreignCount < Limit.foreignSignatures.maximum,
            size + packet.body.count < Limit.certificateSize.maximum / 2
        else {
            certificate?.omittedSignatures += 1
            return
        }
        foreignCount += 1
        count(packet)
        certificate?.components[last].foreignPackets.append(packet)
    }
}
