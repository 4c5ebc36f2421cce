import Primitives

/// Signatures that stand apart from their document (RFC 9580, 10.4).
package struct DetachedSignatures {
    private var signatures: [ReceivedSignature] = []
    private var parser: SignatureParser = SignatureParser()

    package init() {}

    /// Adds the signatures of `source`, which must hold nothing else.
    package mutating func read(_ source: any Source) throws {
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
    package func over(_ document: any Source, threads: any Threads) throws -> [DocumentSignature] {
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
    package func read(into output: Quarantine, _ resources: Resources) throws -> [DocumentSignature] {
        let spool: any Spool = resources.makeSpool()
        try text.copy(to: spool)
        var detached = DetachedSignatures()
        try detached.read(signatures())
        return try detached.over(spool.replay(), metadata: .cleartext, copyTo: output)
    }
}
