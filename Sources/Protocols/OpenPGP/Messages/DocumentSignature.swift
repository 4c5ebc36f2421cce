import Primitives

/// A signature that came with a document, and the digest that it would have to be over. It is not yet verified.
struct DocumentSignature: Sendable {
    /// The signature, or why it cannot be read. One bad signature does not spoil the others (RFC 9580, 5.2.5).
    let parsed: Result<Signature, OpenPGPError>
    /// The packet as it came, readable or not.
    let packet: Packet
    /// One digest for each way to read the document. There is none if it was not hashed as this signature needs.
    let digests: [[UInt8]]

    init(_ received: ReceivedSignature, hashedBy hasher: DocumentHasher?, _ metadata: LiteralMetadata?) throws {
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

/// Signatures that stand apart from their document (RFC 9580, 10.4).
package struct DetachedSignatures {
    private var signatures: [ReceivedSignature] = []
    private var parser: SignatureParser = SignatureParser()

    init() {}

    /// Reads the signatures of every block in an input. Throws for a signed message, which must not pass for one.
    package init(reading input: InputReader) throws {
        self.init()
        var passed: Content?
        var isEmpty = true
        while var section = try input.next() {
            if let content = try section.keyContent() {
                passed = passed ?? content
            } else if case .packets(let source, _) = section {
                try read(source)
                isEmpty = false
            } else {
                throw OpenPGPError.unexpected(.signedMessage, wanted: .detachedSignature)
            }
        }
        guard !isEmpty else { throw OpenPGPError.unexpected(passed ?? .key, wanted: .detachedSignature) }
    }

    /// Adds the signatures of `source`, which must hold nothing else.
    mutating func read(_ source: any Source) throws {
        let reader = PacketReader(source)
        while let type = try reader.peekSignificant() {
            guard type == .signature else {
                let isMessage: Bool = type == .literalData || type == .compressedData
                guard let content = isMessage ? .signedMessage : Content(startingWith: type) else {
                    throw OpenPGPError.malformed("a \(type) packet among detached signatures")
                }
                throw OpenPGPError.unexpected(content, wanted: .detachedSignature)
            }
            signatures.append(try parser.parse(reader.takeWhole().body))
            try Limit.messageSignatures.check(signatures.count)
        }
        guard !signatures.isEmpty else { throw OpenPGPError.malformed("there is no signature in it") }
    }

    /// Hashes `document` for each signature.
    func over(_ document: any Source, threads: any Threads) throws -> [DocumentSignature] {
        try over(threads.ahead(document), metadata: .detached, copyTo: DiscardingSink())
    }

    fileprivate func over(_ document: any Source, metadata: LiteralMetadata, copyTo output: any Sink) throws
        -> [DocumentSignature]
    {
        let hasher = try DocumentHasher(
            signatures.compactMap { try? $0.parsed.get().method }, alsoAsGnuPG: true, to: output)
        try document.copy(to: hasher)
        return try signatures.map { try DocumentSignature($0, hashedBy: hasher, metadata) }
    }
}

extension CleartextReader {
    /// Writes the signed text to `output`, and returns its signatures. The text waits in a spool, because how to
    /// hash it is known only from the signatures after it (RFC 9580, 7.3).
    func read(into output: Quarantine, _ resources: Resources) throws -> [DocumentSignature] {
        let spool: any Spool = resources.makeSpool()
        try text.copy(to: spool)
        var detached = DetachedSignatures()
        try detached.read(signatures())
        return try detached.over(spool.replay(), metadata: .cleartext, copyTo: output)
    }
}

/// The fields that precede the data in a Literal Data packet (RFC 9580, 5.9). Only LibrePGP's signatures cover them,
/// so the file name and the date are never acted on.
struct LiteralMetadata: Sendable {
    let bytes: [UInt8]

    static let binary: Self = Self(format: "b")
    static let text: Self = Self(format: "u")
    /// What LibrePGP hashes where there is no such packet.
    static let detached: Self = Self(format: "\0")
    static let cleartext: Self = Self(format: "t")

    private init(format: Unicode.Scalar) {
        bytes = [UInt8(ascii: format), 0, 0, 0, 0, 0]
    }

    init(from body: BufferedSource) throws {
        let start: [UInt8] = try body.exactly(2)
        bytes = start + (try body.exactly(Int(start[1]) + 4))
    }

    var isText: Bool { bytes.first == UInt8(ascii: "u") || bytes.first == UInt8(ascii: "t") }
}
