import Primitives

/// A signature that came with a document, and the digest that it would have to be over. It is not yet verified.
package struct DocumentSignature: Sendable {
    /// The signature, or why it cannot be read. One bad signature does not spoil the others (RFC 9580, 5.2.5).
    package let parsed: Result<Signature, OpenPGPError>
    /// As it came, readable or not.
    package let packet: Packet
    /// One for each way to read the document. There is none if it was not hashed as this signature needs.
    let digests: [[UInt8]]

    init(_ received: ReceivedSignature, hashedBy hasher: DocumentHasher?, _ metadata: LiteralMetadata?)
        throws
    {
        (parsed, packet) = received
        guard let signature = try? parsed.get(), let readings = hasher?.readings(for: signature.method) else {
            digests = []
            return
        }
        digests = try readings.map { try signature.digest(of: $0, metadata: metadata ?? .detached) }
    }
}

typealias ReceivedSignature = (parsed: Result<Signature, OpenPGPError>, packet: Packet)

/// Parses the signatures of one document, within the limit on what they may take together.
struct SignatureParser {
    private var size: Int = 0

    mutating func parse(_ body: Block) throws -> ReceivedSignature {
        let packet = Packet(.signature, Block(body))
        let parsed: Result<Signature, OpenPGPError> = Result { try Signature(packet.body) }
            .mapError { $0 as? OpenPGPError ?? .malformed("\($0)") }
        size += (try? parsed.get().footprint) ?? body.count
        try Limit.messageSignatureSize.check(size)
        return (parsed, packet)
    }
}
