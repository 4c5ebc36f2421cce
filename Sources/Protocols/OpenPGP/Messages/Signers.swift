import Primitives

/// Signs a document with one or more keys, in each of the three forms. Each method gives a sink for the document,
/// whose `finish` completes the signatures and finishes `next`.
package struct Signers {
    private let keys: [SecretKey]
    private let isText: Bool
    private let time: Time
    private let threads: any Threads

    /// With no keys, `inline` makes a plain Literal Data packet.
    package init(_ keys: [SecretKey], asText isText: Bool, at time: Time, threads: any Threads) {
        self.keys = keys
        self.isText = isText
        self.time = time
        self.threads = threads
    }

    /// Whether armor around these signatures takes a checksum (RFC 9580, 6.1).
    package var needsChecksum: Bool { keys.contains { $0.publicKey.version != 6 } }

    /// The hash of every signature made here. It is long enough for every curve.
    package static let hashAlgorithm: HashAlgorithm = .sha512

    /// RFC 9580, 10.4.
    package func detached(to next: any Sink) throws -> any Sink {
        try SigningSink(
            drafts(asText: isText), at: time, document: DiscardingSink(), signatures: next, threads: threads)
    }

    /// A one-pass signed message (RFC 9580, 10.3).
    package func inline(to next: any Sink) throws -> any Sink {
        try inline(to: next, intendedFor: [])
    }

    /// RFC 9580, 7. Older readers need the `Hash` header, which version 6 has dropped.
    package func cleartext(to next: any Sink) throws -> any Sink {
        let armor = ArmorWriter(.signature, checksum: needsChecksum, to: next)
        let signer = try SigningSink(
            drafts(asText: true), at: time, metadata: .cleartext, document: DiscardingSink(), signatures: armor,
            threads: threads)
        let names: [String] = needsChecksum ? [Self.hashAlgorithm.textName] : []
        return ChainedSink(CleartextWriter(hashNames: names, to: next, signedText: signer), then: signer)
    }

    /// Throws unless every signature can name all of `recipients`. Only version 6 has room for any number.
    func checkRoom(for recipients: [PublicKey]) throws(OpenPGPError) {
        guard keys.contains(where: { $0.publicKey.version != 6 }) else { return }
        let subpackets: [Subpacket] = recipients.map { Subpacket(.intendedRecipient, $0.versionedFingerprint) }
        try Limit.intendedRecipients.check(subpackets.flatMap(\.bytes).count)
    }

    /// Naming the recipients keeps them from passing the message on as if it were for someone else (RFC 9580, 13.12).
    func inline(to next: any Sink, intendedFor recipients: [PublicKey]) throws -> any Sink {
        let drafts: [SignatureDraft] = drafts(asText: isText)
        for (position, draft) in drafts.enumerated().reversed() {
            try next.write(packet: OnePassSignature(announcing: draft).packet(isLast: position == 0))
        }
        let metadata: LiteralMetadata = isText ? .text : .binary
        let literal = PacketWriter(
            .literalData, fields: metadata.bytes, to: drafts.isEmpty ? next : UnfinishedSink(next))
        let sink: any Sink =
            drafts.isEmpty
            ? literal
            : try SigningSink(
                drafts, at: time, metadata: metadata, recipients: recipients, document: literal, signatures: next,
                threads: threads)
        return isText ? CanonicalTextSink(sink) : sink
    }

    private func drafts(asText isText: Bool) -> [SignatureDraft] {
        keys.map { SignatureDraft(isText ? .text : .binary, by: $0) }
    }
}

/// Hashes a document on its way to `document`, and then writes the signatures.
private final class SigningSink: Sink {
    private let drafts: [SignatureDraft]
    private let time: Time
    private let metadata: LiteralMetadata
    private let recipients: [PublicKey]
    private let hasher: DocumentHasher
    private let input: any Sink
    private let signatures: any Sink

    init(
        _ drafts: [SignatureDraft], at time: Time, metadata: LiteralMetadata = .detached, recipients: [PublicKey] = [],
        document: any Sink, signatures: any Sink, threads: any Threads
    ) throws {
        self.drafts = drafts
        self.time = time
        self.metadata = metadata
        self.recipients = recipients
        self.signatures = signatures
        hasher = try DocumentHasher(
            drafts.map(\.method), to: document is DiscardingSink ? document : threads.behind(document))
        input = threads.behind(hasher)
    }

    func write(_ block: Block) throws { try input.write(block) }

    func finish() throws {
        try input.finish()
        for draft in drafts {
            guard let hash = hasher[draft.method] else {
                throw OpenPGPError.unsupportedAlgorithm("\(draft.hashAlgorithm)")
            }
            let subpackets: [Subpacket] = recipients.map {
                Subpacket(.intendedRecipient, $0.versionedFingerprint, critical: draft.key.publicKey.version == 6)
            }
            try signatures.write(
                packet: draft.sign(hashed: hash, at: time, subpackets: subpackets, metadata: metadata).packet)
        }
        try signatures.finish()
    }
}

/// Finishes a second sink after the first.
private final class ChainedSink: Sink {
    private let first: any Sink
    private let second: any Sink

    init(_ first: any Sink, then second: any Sink) {
        self.first = first
        self.second = second
    }

    func write(_ block: Block) throws { try first.write(block) }

    func finish() throws {
        try first.finish()
        try second.finish()
    }
}
