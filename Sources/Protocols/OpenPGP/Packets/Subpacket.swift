import Primitives

/// A signature subpacket (RFC 9580, 5.2.3.7).
package struct Subpacket: Sendable {
    /// The types that this implementation knows. Any other, if critical, voids its signature.
    package enum Kind: UInt8, Sendable {
        case creationTime = 2
        case expirationTime = 3
        case exportable = 4
        case trust = 5
        case regularExpression = 6
        case revocable = 7
        case keyExpirationTime = 9
        case preferredCiphers = 11
        case revocationKey = 12
        case issuerKeyID = 16
        case notation = 20
        case preferredHashes = 21
        case preferredCompression = 22
        case keyServerPreferences = 23
        case preferredKeyServer = 24
        case primaryUserID = 25
        case policyURI = 26
        case keyFlags = 27
        case signerUserID = 28
        case revocationReason = 29
        case features = 30
        case signatureTarget = 31
        case embeddedSignature = 32
        case issuerFingerprint = 33
        case intendedRecipient = 35
        case preferredCiphersuites = 39
    }

    package let id: UInt8
    package let isCritical: Bool
    package let body: Block

    package var kind: Kind? { Kind(rawValue: id) }

    init(_ kind: Kind, _ body: [UInt8], critical: Bool = false) {
        id = kind.rawValue
        isCritical = critical
        self.body = Block(body)
    }

    init(embedding signature: Signature) {
        self.init(.embeddedSignature, [UInt8](revealing: signature.packet.body))
    }

    private init(from cursor: inout Cursor) throws {
        let first: Int = try cursor.length(width: 1)
        let length: Int =
            switch first {
            case ..<192: first
            case ..<255: (first - 192) << 8 + (try cursor.length(width: 1)) + 192
            default: try cursor.length(width: 4)
            }
        let type: UInt8 = try cursor.byte()
        id = type & 0x7F
        isCritical = type & 0x80 != 0
        body = try cursor.block(length - 1)
    }

    /// Parses a hashed or an unhashed area.
    static func parse(area: Block) throws -> [Subpacket] {
        var cursor = Cursor(area)
        var subpackets: [Subpacket] = []
        while !cursor.isAtEnd {
            guard subpackets.count < 2 * Limit.recipients.maximum else {
                throw OpenPGPError.malformed("a signature with endless subpackets")
            }
            subpackets.append(try Subpacket(from: &cursor))
        }
        return subpackets
    }

    var bytes: [UInt8] { Packet.encodedLength(body.count + 1) + [isCritical ? id | 0x80 : id] + body }

    /// Whether the body has the length that its type prescribes.
    var isWellFormed: Bool {
        switch kind {
        case .creationTime, .expirationTime, .keyExpirationTime: body.count == 4
        case .issuerKeyID: body.count == 8
        case .exportable, .revocable, .primaryUserID: body.count == 1
        default: true
        }
    }

    /// Whether the subpacket is critical and not understood. A critical notation is critical for its name, and no name
    /// is known here (RFC 9580, 5.2.3.24). A verifier makes an exception for the `SignaturePurpose` that it asks for.
    var voidsSignature: Bool { isCritical && (kind == nil || kind == .notation) }

    /// The body as a count of seconds.
    var seconds: Int { body.prefix(4).reduce(0) { $0 << 8 | Int($1) } }

    /// The body as a key version and a fingerprint.
    var fingerprint: Fingerprint? { Fingerprint([UInt8](revealing: body.dropFirst())) }
}

/// The uses that a key is meant for (RFC 9580, 5.2.3.29).
package struct KeyFlags: OptionSet, Sendable {
    package let rawValue: UInt8

    package init(rawValue: UInt8) { self.rawValue = rawValue }

    package static let certify: Self = Self(rawValue: 0x01)
    package static let sign: Self = Self(rawValue: 0x02)
    package static let encryptCommunications: Self = Self(rawValue: 0x04)
    package static let encryptStorage: Self = Self(rawValue: 0x08)
    /// Both encryption flags. A key needs only one of them.
    package static let encrypt: Self = [.encryptCommunications, .encryptStorage]
    package static let authenticate: Self = Self(rawValue: 0x20)

    package var names: [String] {
        let all: [(KeyFlags, String)] = [
            (.certify, "certify"), (.sign, "sign"), (.encrypt, "encrypt"), (.authenticate, "authenticate"),
        ]
        return all.filter { !isDisjoint(with: $0.0) }.map(\.1)
    }
}

/// The code of a Reason for Revocation subpacket (RFC 9580, 5.2.3.31).
package struct RevocationReason: RegistryID {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let unspecified: Self = Self(0)
    package static let superseded: Self = Self(1)
    package static let compromised: Self = Self(2)
    package static let retired: Self = Self(3)
    package static let userIDNoLongerValid: Self = Self(32)

    /// A hard revocation voids every signature of the key, whenever it was made. A reason that is unknown, or not
    /// meant for keys, is hard.
    package var isHard: Bool { self != .superseded && self != .retired }

    package var description: String {
        switch self {
        case .unspecified: "no reason given"
        case .superseded: "superseded"
        case .compromised: "compromised"
        case .retired: "retired"
        case .userIDNoLongerValid: "no longer valid"
        default: "reason \(id)"
        }
    }
}
