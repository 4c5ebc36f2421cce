import Primitives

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
