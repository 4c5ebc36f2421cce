import Primitives

/// Walks through packets, and into compressed ones, telling what each says of itself. It verifies and decrypts
/// nothing, and hands out neither secret fields nor message data.
package struct PacketSurvey {
    package struct Entry {
        package enum Detail {
            case key(PublicKey, SecretKeyPacket.Protection?)
            case userID(UserID)
            case signature(Signature)
            case onePassSignature(OnePassSignature)
            case recipient(PublicKeyEncryptedSessionKey)
            case password(SymmetricKeyEncryptedSessionKey)
            /// The format of encrypted data, or the algorithm of compressed data.
            case container(String)
            /// The first `headerSize` bytes of the packet come before the data.
            case literalData(isText: Bool, headerSize: Int)
            case unreadable(OpenPGPError)
        }

        package let type: PacketType
        /// How many compressed packets lie around this one.
        package let depth: Int
        /// The size of the body, or nil for a compressed packet, which is reported before its contents are read.
        package let length: Int?
        package let detail: Detail?
    }

    private let budget: DecompressionBudget = DecompressionBudget()
    private let visit: (Entry) throws -> Void

    package static func walk(_ source: any Source, visit: @escaping (Entry) throws -> Void) throws {
        try PacketSurvey(visit: visit).walk(source, depth: 0)
    }

    private func walk(_ source: any Source, depth: Int) throws {
        try Limit.nesting.check(depth)
        let reader = PacketReader(source)
        var count = 0
        while let type = try reader.peek() {
            // A decompressor can make packets out of nothing.
            count += depth > 0 ? 1 : 0
            try Limit.ignoredPackets.check(count)
            if type == .compressedData {
                try walkCompressed(BufferedSource(reader.take()), depth: depth)
            } else if type.isData || type.isFiller {
                let body = BufferedSource(try reader.take())
                let start: Block = try body.peek(512)
                var length = 0
                while let block = try body.next() { length += block.count }
                try visit(Entry(type: type, depth: depth, length: length, detail: Self.detail(of: Packet(type, start))))
            } else {
                let packet: Packet = try reader.takeWhole()
                try visit(Entry(type: type, depth: depth, length: packet.body.count, detail: Self.detail(of: packet)))
            }
        }
    }

    private func walkCompressed(_ body: BufferedSource, depth: Int) throws {
        let format: Decompressor.Format? = try Decompressor.Format(algorithm: body.octet())
        let name: String = format?.name ?? "uncompressed"
        try visit(Entry(type: .compressedData, depth: depth, length: nil, detail: .container(name)))
        try walk(format.map { try budget.metering(body, as: $0, limit: nil) } ?? body, depth: depth + 1)
        try body.drain()
    }

    private static func detail(of packet: Packet) -> Entry.Detail? {
        let body = BufferedSource(MemorySource(packet.body))
        do {
            switch packet.type {
            case .publicKey, .publicSubkey: return .key(try PublicKey(packet.body), nil)
            case .secretKey, .secretSubkey:
                let secret = try SecretKeyPacket(packet)
                return .key(secret.publicKey, secret.protection)
            case .userID: return .userID(UserID(bytes: [UInt8](revealing: packet.body)))
            case .signature: return .signature(try Signature(packet.body))
            case .onePassSignature: return .onePassSignature(try OnePassSignature(packet.body))
            case .publicKeyEncryptedSessionKey: return .recipient(try PublicKeyEncryptedSessionKey(packet.body))
            case .symmetricKeyEncryptedSessionKey: return .password(try SymmetricKeyEncryptedSessionKey(packet.body))
            case .literalData:
                let metadata = try LiteralMetadata(from: body)
                return .literalData(isText: metadata.isText, headerSize: metadata.bytes.count)
            case _ where packet.type.isEncryptedData:
                return .container(try EncryptedMessage(from: PacketReader(MemorySource([packet].encoded))).formatName)
            default: return nil
            }
        } catch {
            return .unreadable(error as? OpenPGPError ?? .malformed("\(error)"))
        }
    }
}

extension Decompressor.Format {
    /// Returns nil for the algorithm "uncompressed" (RFC 9580, 9.4).
    init?(algorithm: UInt8) throws {
        switch algorithm {
        case 0: return nil
        case 1: self = .deflate
        case 2: self = .zlib
        case 3: self = .bzip2
        default: throw OpenPGPError.unsupportedAlgorithm("compression algorithm \(algorithm)")
        }
    }

    fileprivate var name: String {
        switch self {
        case .deflate: "ZIP"
        case .zlib: "ZLIB"
        case .bzip2: "BZip2"
        }
    }
}

/// Packets that are passed on as they are, once their framing and their types make up keys, signatures or a message.
package struct PacketSequence {
    private let spool: any Spool
    private var first: PacketType?
    private var types: Set<PacketType> = []
    private var dataPackets: Int = 0
    /// Whether a key, a signature or encrypted data is in a form that came before RFC 9580. Only then does the armor
    /// get a checksum (RFC 9580, 6.1).
    package private(set) var needsChecksum: Bool = false

    /// Reads all of `input`. Several blocks of keys or of signatures are joined.
    package init(reading input: InputReader, _ resources: Resources) throws {
        spool = resources.makeSpool()
        while let section = try input.next() {
            guard case .packets(let source, _) = section else {
                throw OpenPGPError.malformed("a cleartext signed message has no binary form")
            }
            guard dataPackets == 0 else { throw OpenPGPError.malformed("another block follows the message") }
            try read(PacketReader(Tee(source, copyingTo: spool)))
        }
        guard isWellFormed else { throw OpenPGPError.malformed("these packets are no key, signature or message") }
    }

    package var label: ArmorLabel {
        if types.contains(.secretKey) || types.contains(.secretSubkey) { return .privateKey }
        if first == .publicKey { return .publicKey }
        return types == [.signature] ? .signature : .message
    }

    package func bytes() throws -> any Source { try spool.replay() }

    private var isWellFormed: Bool {
        guard let first else { return false }
        if first.isPrimaryKey {
            return types.isSubset(
                of: [.publicKey, .secretKey, .publicSubkey, .secretSubkey, .userID, .userAttribute, .signature])
        }
        if first.startsEncryptedMessage { return dataPackets == 1 && types.allSatisfy(\.startsEncryptedMessage) }
        if types == [.signature] { return true }
        return dataPackets == 1 && types.isSubset(of: [.onePassSignature, .signature, .literalData, .compressedData])
    }

    private mutating func read(_ reader: PacketReader) throws {
        while let type = try reader.peek() {
            let body: PacketBody = try reader.take()
            let version: UInt8? = try body.next()?.first
            try body.drain()
            guard !type.isFiller, !type.isNonCritical else { continue }
            first = first ?? type
            types.insert(type)
            if type.isData { dataPackets += 1 }
            switch type {
            case .signature where first?.isPrimaryKey == true: break
            case .publicKey, .secretKey, .signature: needsChecksum = needsChecksum || version != 6
            case .integrityProtectedData: needsChecksum = version != 2
            case .compressedData, .ocbEncryptedData, .symmetricallyEncryptedData: needsChecksum = true
            default: break
            }
        }
    }
}
