import Primitives

/// A signature type ID (RFC 9580, 5.2.1).
package struct SignatureType: RegistryID {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let binary: Self = Self(0x00)
    package static let text: Self = Self(0x01)
    static let genericCertification: Self = Self(0x10)
    static let personaCertification: Self = Self(0x11)
    static let positiveCertification: Self = Self(0x13)
    static let subkeyBinding: Self = Self(0x18)
    static let primaryKeyBinding: Self = Self(0x19)
    package static let directKey: Self = Self(0x1F)
    package static let keyRevocation: Self = Self(0x20)
    package static let subkeyRevocation: Self = Self(0x28)
    package static let certificationRevocation: Self = Self(0x30)

    package var isDocument: Bool { self == .binary || self == .text }
    var isCertification: Bool { (0x10...0x13).contains(id) }

    package var revokesKey: Bool { self == .keyRevocation || self == .subkeyRevocation }
    package var isRevocation: Bool { revokesKey || self == .certificationRevocation }

    /// Whether the type binds or revokes a component of a certificate.
    var isAboutKeys: Bool { isCertification || isRevocation || self == .directKey || self == .subkeyBinding }

    package var description: String {
        switch self {
        case .binary: "binary document"
        case .text: "text document"
        case _ where isCertification: "certification"
        case .subkeyBinding: "subkey binding"
        case .primaryKeyBinding: "primary key binding"
        case .directKey: "direct key"
        case .keyRevocation: "key revocation"
        case .subkeyRevocation: "subkey revocation"
        case .certificationRevocation: "certification revocation"
        default: "type 0x\([id].hex)"
        }
    }
}

/// A Signature packet of version 3, 4 or 6 (RFC 9580, 5.2.2 and 5.2.3), or of LibrePGP's version 5.
/// Parsing it proves nothing.
package struct Signature: Sendable {
    /// A revocation that names no maker must be tried on every certificate, so only this many are tried and kept.
    package static let mostUnnamedRevocations: Int = 64

    package let version: UInt8
    package let type: SignatureType
    package let publicKeyAlgorithm: PublicKeyAlgorithm
    package let hashAlgorithm: HashAlgorithm
    package let created: Time
    /// The key that claims to have made the signature. It is a hint, which only verifying confirms.
    package let issuer: KeyHandle?
    package let hashed: [Subpacket]
    let unhashed: [Subpacket]
    /// The part of the packet that the signature covers.
    let hashedFields: Block
    let digestPrefix: Block
    let salt: Block
    /// The algorithm-specific fields.
    let value: Block
    /// The packet as it came, so that writing it back changes nothing.
    package let packet: Packet

    package init(_ body: Block) throws {
        self = try parse(body, as: "a signature") { cursor in
            switch try cursor.byte() {
            case 2, 3: try Signature(version3: &cursor, body: body)
            case let version where (4...6).contains(version): try Signature(version, &cursor, body: body)
            case let version: throw OpenPGPError.unsupportedVersion("a version \(version) signature")
            }
        }
    }

    private init(version3 cursor: inout Cursor, body: Block) throws {
        hashedFields = try cursor.field(lengthWidth: 1)
        guard hashedFields.count == 5 else { throw OpenPGPError.malformed("a version 3 signature's length is wrong") }
        var fields = Cursor(hashedFields)
        version = 3
        type = SignatureType(try fields.byte())
        created = try fields.time()
        issuer = .keyID(try KeyID(from: &cursor))
        publicKeyAlgorithm = PublicKeyAlgorithm(try cursor.byte())
        hashAlgorithm = HashAlgorithm(try cursor.byte())
        digestPrefix = try cursor.block(2)
        hashed = []
        unhashed = []
        salt = []
        value = cursor.rest()
        packet = Packet(.signature, body)
    }

    private init(_ version: UInt8, _ cursor: inout Cursor, body: Block) throws {
        let lengthWidth: Int = version == 6 ? 4 : 2
        self.version = version
        type = SignatureType(try cursor.byte())
        publicKeyAlgorithm = PublicKeyAlgorithm(try cursor.byte())
        hashAlgorithm = HashAlgorithm(try cursor.byte())
        hashed = try Subpacket.parse(area: cursor.field(lengthWidth: lengthWidth))
        hashedFields = body.dropLast(cursor.remaining.count)
        unhashed = try Subpacket.parse(area: cursor.field(lengthWidth: lengthWidth)).filter(\.isWellFormed)
        digestPrefix = try cursor.block(2)
        salt = try version == 6 ? cursor.field(lengthWidth: 1) : cursor.block(0)
        value = cursor.rest()
        packet = Packet(.signature, body)

        guard hashed.allSatisfy(\.isWellFormed), let time = hashed.last(.creationTime) else {
            throw OpenPGPError.malformed("a signature without a creation time, or with a subpacket of a wrong length")
        }
        created = Time(seconds: time.seconds)
        issuer = try Self.issuer(in: hashed, version: version) ?? Self.issuer(in: unhashed, version: version)
        guard version != 6 || !hashAlgorithm.isSupported || salt.count == hashAlgorithm.saltSize else {
            throw OpenPGPError.malformed("a signature whose salt does not fit its hash algorithm")
        }
    }

    /// Roughly the bytes of memory that the signature takes. A subpacket of two octets takes many more once parsed.
    var footprint: Int {
        MemoryLayout<Self>.stride + packet.body.count + MemoryLayout<Subpacket>.stride * (hashed.count + unhashed.count)
    }

    /// Whether the signature names the key with `fingerprint` as its issuer, or names no issuer.
    package func mayBeBy(_ fingerprint: Fingerprint) -> Bool { issuer?.matches(fingerprint) ?? true }

    private static func issuer(in area: [Subpacket], version: UInt8) throws -> KeyHandle? {
        if let subpacket = area.last(.issuerFingerprint), let fingerprint = subpacket.fingerprint {
            guard subpacket.body.first == version else {
                throw OpenPGPError.malformed("a signature whose issuer is a key of another version")
            }
            return .fingerprint(fingerprint)
        }
        guard var cursor = area.last(.issuerKeyID).map({ Cursor($0.body) }) else { return nil }
        let keyID = try KeyID(from: &cursor)
        return keyID.isWildcard ? nil : .keyID(keyID)
    }

    var method: DocumentHasher.Method { .init(algorithm: hashAlgorithm, isText: type == .text, salt: Array(salt)) }
}

/// These properties read the hashed subpackets. Of several of one type, the last counts (RFC 9580, 5.2.3.9).
extension Signature {
    package var expires: Time? { period(.expirationTime).map { created + $0 } }

    func hasExpired(at time: Time) -> Bool {
        guard let expires else { return false }
        return expires <= time
    }

    /// The seconds from the key's creation to its expiry, or nil if the signature states no expiry.
    var keyValidityPeriod: Int? { period(.keyExpirationTime) }

    var keyFlags: KeyFlags? { hashed.last(.keyFlags).map { KeyFlags(rawValue: $0.body.first ?? 0) } }
    var marksPrimaryUserID: Bool { hashed.last(.primaryUserID)?.body.contains { $0 != 0 } ?? false }
    package var isExportable: Bool { hashed.last(.exportable)?.body.first != 0 }
    var hasUnknownCriticalSubpacket: Bool { hashed.contains(where: \.voidsSignature) }

    package var revocationReason: RevocationReason {
        hashed.last(.revocationReason)?.body.first.map(RevocationReason.init) ?? .unspecified
    }

    /// The recipients that the signer named. Nil stands for one whose key is of an unknown version.
    package var intendedRecipients: [Fingerprint?] {
        hashed.filter { $0.kind == .intendedRecipient }.map { subpacket in
            let sizes: [UInt8?: Int] = [4: 20, 5: 32, 6: 32]
            return sizes[subpacket.body.first] == subpacket.body.count - 1 ? subpacket.fingerprint : nil
        }
    }

    /// The keys that Revocation Key subpackets name. The fingerprint follows a class octet, whose top bit must be set,
    /// and an algorithm (RFC 9580, 5.2.3.23).
    var designatedRevokers: [Fingerprint] {
        hashed.filter { $0.kind == .revocationKey && ($0.body.first ?? 0) >= 0x80 }
            .compactMap { Fingerprint([UInt8](revealing: $0.body.dropFirst(2))) }
    }

    /// Whether this is a Direct Key signature that only names a revoker, as GnuPG makes them. It says nothing of what
    /// the key may do, so it neither binds the key nor supersedes a signature that does.
    var isDesignation: Bool { type == .directKey && keyFlags == nil && hashed.last(.revocationKey) != nil }

    /// The first few embedded signatures. They prove themselves, so the unhashed area counts too.
    var embeddedSignatures: [Signature] {
        (hashed + unhashed).filter { $0.kind == .embeddedSignature }.prefix(4).compactMap { try? Signature($0.body) }
    }

    /// A period of zero means that there is no expiry.
    private func period(_ kind: Subpacket.Kind) -> Int? {
        guard let seconds = hashed.last(kind)?.seconds, seconds != 0 else { return nil }
        return seconds
    }
}

extension [Subpacket] {
    func last(_ kind: Subpacket.Kind) -> Subpacket? { last { $0.id == kind.rawValue } }
}

/// Announces a signature that follows the data, so that the data can be hashed as it passes (RFC 9580, 5.4).
package struct OnePassSignature: Sendable {
    package let type: SignatureType
    package let hashAlgorithm: HashAlgorithm
    package let publicKeyAlgorithm: PublicKeyAlgorithm
    /// The signature's salt, which is empty before version 6.
    let salt: [UInt8]
    package let issuer: KeyHandle

    package init(_ body: Block) throws {
        self = try parse(body, as: "a One-Pass Signature packet") { try OnePassSignature(from: &$0) }
    }

    init(announcing draft: SignatureDraft) {
        let key = draft.key.publicKey
        type = draft.type
        hashAlgorithm = draft.hashAlgorithm
        publicKeyAlgorithm = key.algorithm
        salt = draft.salt
        issuer = key.version == 6 ? .fingerprint(key.fingerprint) : .keyID(key.fingerprint.keyID)
    }

    private init(from cursor: inout Cursor) throws {
        let version: UInt8 = try cursor.byte()
        guard version == 3 || version == 6 else {
            throw OpenPGPError.unsupportedVersion("a version \(version) One-Pass Signature packet")
        }
        type = SignatureType(try cursor.byte())
        hashAlgorithm = HashAlgorithm(try cursor.byte())
        publicKeyAlgorithm = PublicKeyAlgorithm(try cursor.byte())
        salt = version == 6 ? try cursor.shortField() : []
        issuer =
            version == 6 ? .fingerprint(try Fingerprint(from: &cursor, count: 32)) : .keyID(try KeyID(from: &cursor))
    }

    /// Whether `signature` is the one that this packet promised. Version 6 goes only with version 6 (RFC 9580,
    /// 10.3.2.2).
    func announces(_ signature: Signature) -> Bool {
        let isVersion6: Bool = if case .fingerprint = issuer { true } else { false }
        return isVersion6 == (signature.version == 6) && method == signature.method
    }

    /// `isLast` marks the One-Pass Signature packet that the data follows.
    func packet(isLast: Bool) -> Packet {
        let algorithms: [UInt8] = [type.id, hashAlgorithm.id, publicKeyAlgorithm.id]
        let fields: [UInt8] =
            switch issuer {
            case .keyID(let keyID): [3] + algorithms + keyID.bytes
            case .fingerprint(let fingerprint): [6] + algorithms + salt.prefixed(lengthWidth: 1) + fingerprint.bytes
            }
        return Packet(.onePassSignature, fields + [isLast ? 1 : 0])
    }

    var method: DocumentHasher.Method { .init(algorithm: hashAlgorithm, isText: type == .text, salt: salt) }
}
