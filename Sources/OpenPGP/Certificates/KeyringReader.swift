import Primitives

/// Reads certificates, secret keys and revocation certificates from a stream of packets, one at a time.
/// One that is bad is reported and passed over, so that it does not cost the rest.
package final class KeyringReader {
    package enum Entry: Sendable {
        case certificate(ParsedCertificate)
        /// A key revocation signature that stands by itself (RFC 9580, 10.1.3). It has not been verified.
        case revocation(Signature)
        /// `name` is its fingerprint or first user ID, where it has one.
        case unreadable(name: String?, OpenPGPError)
    }

    private let reader: PacketReader
    private let isBounded: Bool
    private var looseRevocations: [Signature] = []
    private var isAtStart: Bool = true
    /// After an error in the framing, nothing says where the next packet starts.
    private var isLost: Bool = false

    package init(_ source: any Source) {
        reader = PacketReader(source)
        isBounded = true
    }

    /// Merging can take a certificate past the limits on input, and what was stored must still be read.
    init(authenticated bytes: Block) {
        reader = PacketReader(MemorySource(bytes))
        isBounded = false
    }

    /// Throws if the data is something else than keys.
    package func next() throws -> Entry? {
        if let revocation = looseRevocations.popLast() { return .revocation(revocation) }
        guard !isLost else { return nil }
        defer { isAtStart = false }
        var builder: CertificateBuilder = CertificateBuilder(isBounded: isBounded)
        do {
            guard let type = try reader.peekSignificant() else { return nil }
            if type == .signature, let revocation = try takeRevocation() { return .revocation(revocation) }
            if isAtStart, !type.isPrimaryKey, let content = Content(startingWith: type) {
                throw OpenPGPError.unexpected(content, wanted: .key)
            }
            if type.isPrimaryKey { builder.add(try reader.takeWhole()) }
            while let type = try reader.peek(), !type.isPrimaryKey {
                if type.isFiller { try reader.take().drain() } else { builder.add(try reader.takeWhole()) }
            }
        } catch let error as OpenPGPError {
            if case .unexpected = error { throw error }
            isLost = true
            return .unreadable(name: builder.name, error)
        }
        looseRevocations = builder.looseRevocations
        return builder.entry
    }

    /// Takes a signature packet. Nil unless it revokes a key.
    private func takeRevocation() throws -> Signature? {
        let body: Block = try reader.takeWhole().body
        return (try? Signature(body)).flatMap { $0.type == .keyRevocation ? $0 : nil }
    }
}

extension PacketType {
    fileprivate var isPrimaryKey: Bool { self == .publicKey || self == .secretKey }
}

extension Packet {
    /// A copy to keep. The original is a slice, which holds on to the whole block that it was read in.
    fileprivate var detached: Packet { Packet(type, Block(body)) }
}

/// Sorts the packets of one certificate into its components.
private struct CertificateBuilder {
    /// What a packet counts for at the least, since a tiny one takes far more memory than its bytes.
    private static let leastSize: Int = 256

    private let isBounded: Bool
    private var certificate: ParsedCertificate?
    private var failure: OpenPGPError?
    private var firstUserID: UserID?
    private var size: Int = 0
    private var foreignCount: Int = 0
    /// Revocations of other keys that follow this one, as they do when files are joined.
    private(set) var looseRevocations: [Signature] = []

    init(isBounded: Bool) { self.isBounded = isBounded }

    var name: String? { certificate?.fingerprint.description ?? firstUserID?.text }

    var entry: KeyringReader.Entry {
        if let certificate, failure == nil { return .certificate(certificate) }
        return .unreadable(name: name, failure ?? .malformed("packets that belong to no key"))
    }

    mutating func add(_ packet: Packet) {
        if packet.type == .userID, firstUserID == nil { firstUserID = UserID(bytes: Array(packet.body.prefix(200))) }
        guard failure == nil else { return }
        do {
            if certificate == nil { try start(with: packet) } else { try place(packet) }
            guard isBounded else { return }
            try Limit.certificateSize.check(size)
            try Limit.certificateComponents.check(certificate?.components.count ?? 0)
        } catch {
            failure = error as? OpenPGPError ?? .malformed("\(error)")
        }
    }

    private mutating func start(with packet: Packet) throws {
        guard packet.type.isPrimaryKey else { throw OpenPGPError.malformed("a \(packet.type) packet before any key") }
        let secret: SecretKeyPacket? = packet.type == .secretKey ? try SecretKeyPacket(packet) : nil
        let key: PublicKey = try secret?.publicKey ?? PublicKey(packet.body)
        certificate = ParsedCertificate(
            primaryKey: key, components: [Component(subject: .primaryKey(key))], secrets: secret.map { [$0] } ?? [])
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

    private mutating func count(_ packet: Packet) { size += max(packet.body.count, Self.leastSize) }

    /// One of an unknown kind is left out whole, since nothing says where its secret starts. A damaged one fails the
    /// whole key.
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
        guard let fingerprint = certificate?.fingerprint, let last = certificate?.components.indices.last else {
            return
        }
        guard let signature = try? Signature(packet.body), signature.hashAlgorithm.isSupported else {
            return placeForeign(packet)
        }
        let isAboutPrimaryKey: Bool = signature.type == .keyRevocation || signature.type == .directKey
        guard signature.issuer?.matches(fingerprint) ?? true else {
            if signature.type == .keyRevocation, last > 0, admitsForeign(packet) {
                size += signature.footprint
                return looseRevocations.append(signature)
            }
            // A local certification means something only in the keyring that it came from (RFC 9580, 5.2.3.19).
            return signature.isExportable ? placeForeign(packet) : ()
        }
        if case .unknownSubkey = certificate?.components[last].subject, !isAboutPrimaryKey {
            return placeForeign(packet)
        }
        size += signature.footprint
        certificate?.components[isAboutPrimaryKey ? 0 : last].selfSignatures.append(signature)
    }

    private mutating func placeForeign(_ packet: Packet) {
        guard let last = certificate?.components.indices.last, admitsForeign(packet) else {
            certificate?.omittedSignatures += 1
            return
        }
        count(packet)
        certificate?.components[last].foreignPackets.append(packet)
    }

    /// Anyone can add these, so too many of them must not make the certificate unusable.
    private mutating func admitsForeign(_ packet: Packet) -> Bool {
        guard foreignCount < Limit.foreignSignatures.maximum,
            size + packet.body.count < Limit.certificateSize.maximum / 2
        else { return false }
        foreignCount += 1
        return true
    }
}
