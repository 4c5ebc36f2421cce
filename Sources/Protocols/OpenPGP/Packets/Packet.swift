import Primitives

/// A packet type ID (RFC 9580, 5).
package struct PacketType: RegistryID {
    package let id: UInt8

    package init(_ id: UInt8) { self.id = id }

    package static let publicKeyEncryptedSessionKey: Self = Self(1)
    package static let signature: Self = Self(2)
    package static let symmetricKeyEncryptedSessionKey: Self = Self(3)
    package static let onePassSignature: Self = Self(4)
    package static let secretKey: Self = Self(5)
    package static let publicKey: Self = Self(6)
    package static let secretSubkey: Self = Self(7)
    package static let compressedData: Self = Self(8)
    static let symmetricallyEncryptedData: Self = Self(9)
    static let marker: Self = Self(10)
    package static let literalData: Self = Self(11)
    static let trust: Self = Self(12)
    package static let userID: Self = Self(13)
    package static let publicSubkey: Self = Self(14)
    package static let userAttribute: Self = Self(17)
    package static let integrityProtectedData: Self = Self(18)
    /// LibrePGP's OCB Encrypted Data packet.
    package static let ocbEncryptedData: Self = Self(20)
    package static let padding: Self = Self(21)

    /// The first octet of the packet, which several key derivations take in.
    var encoded: UInt8 { 0xC0 | id }

    /// Whether a reader that does not know the type may go on (RFC 9580, 4.3).
    var isNonCritical: Bool { id >= 40 }
    /// Whether the packet means nothing, wherever it stands.
    var isFiller: Bool { self == .marker || self == .padding || self == .trust }

    var isPrimaryKey: Bool { self == .publicKey || self == .secretKey }

    package var isEncryptedData: Bool {
        self == .integrityProtectedData || self == .ocbEncryptedData || self == .symmetricallyEncryptedData
    }

    /// Whether the packet holds message data. Only those may be of any length, and come in parts (RFC 9580, 4.2.1.4).
    var isData: Bool { self == .literalData || self == .compressedData || isEncryptedData }

    var startsEncryptedMessage: Bool {
        self == .publicKeyEncryptedSessionKey || self == .symmetricKeyEncryptedSessionKey || isEncryptedData
    }

    package var description: String {
        switch self {
        case .publicKeyEncryptedSessionKey: "Public Key Encrypted Session Key"
        case .signature: "Signature"
        case .symmetricKeyEncryptedSessionKey: "Symmetric Key Encrypted Session Key"
        case .onePassSignature: "One-Pass Signature"
        case .secretKey: "Secret Key"
        case .publicKey: "Public Key"
        case .secretSubkey: "Secret Subkey"
        case .compressedData: "Compressed Data"
        case .symmetricallyEncryptedData: "Symmetrically Encrypted Data"
        case .marker: "Marker"
        case .literalData: "Literal Data"
        case .trust: "Trust"
        case .userID: "User ID"
        case .publicSubkey: "Public Subkey"
        case .userAttribute: "User Attribute"
        case .integrityProtectedData: "Symmetrically Encrypted and Integrity Protected Data"
        case .ocbEncryptedData: "OCB Encrypted Data"
        case .padding: "Padding"
        default: "type \(id)"
        }
    }
}

/// A packet whose body is in memory.
package struct Packet: Sendable {
    package let type: PacketType
    package let body: Block

    package init(_ type: PacketType, _ body: Block) {
        self.type = type
        self.body = body
    }

    package init(_ type: PacketType, _ body: [UInt8]) { self.init(type, Block(body)) }

    var header: [UInt8] { [type.encoded] + Self.encodedLength(body.count) }

    /// Encodes the length of a packet's body (RFC 9580, 4.2.1), or of a subpacket.
    static func encodedLength(_ count: Int) -> [UInt8] {
        switch count {
        case ..<192: count.bigEndianBytes(1)
        case ..<8384: (count - 192 + (192 << 8)).bigEndianBytes(2)
        default: [0xFF] + count.bigEndianBytes(4)
        }
    }
}

extension [Packet] {
    /// The packets one after another, as on the wire.
    package var encoded: Block {
        Block(joining: flatMap { packet -> [any ByteString] in [packet.header, packet.body] })
    }
}

extension Sink {
    func write(packet: Packet) throws { try write([packet].encoded) }
}
