import Primitives

/// Walks once through the parts of a saved mail (RFC 2045 and 2046), and hands on the OpenPGP data in each. No two parts
/// are ever joined.
final class MailReader {
    static let depthLimit: Int = 16
    static let partLimit: Int = 1000

    private let visitor: InputReader.Visitor
    private let threads: any Threads
    private let log: RepairLog
    private var partCount: Int = 0
    /// The parts that a mail program would show or offer to save, and any others that held OpenPGP data.
    private var contentCount: Int = 0
    private var hasFoundData: Bool = false
    private var hasFoundAutocrypt: Bool = false
    private var isSMIME: Bool = false

    init(_ visitor: InputReader.Visitor, threads: any Threads, log: RepairLog) {
        self.visitor = visitor
        self.threads = threads
        self.log = log
    }

    /// Whether the mail has content beside any one of its parts.
    var hasSeveralParts: Bool { contentCount > 1 }

    /// Reads a whole mail, and throws if it holds no OpenPGP data.
    func read(_ input: Lookahead) throws {
        try readEntity(input, Origin(isInMail: true), depth: 0)
        guard hasFoundData || hasFoundAutocrypt else { throw InputError.foreign(isSMIME ? .smime : .mail) }
    }

    private func readEntity(_ input: Lookahead, _ origin: Origin, depth: Int) throws {
        partCount += 1
        guard partCount <= Self.partLimit else { throw InputError.overLimit(.mailParts) }
        guard depth <= Self.depthLimit else { throw InputError.overLimit(.mailDepth) }
        let header: MIMEHeader = try input.takeHeader()
        try readAutocrypt(in: header, origin)
        let type: FieldValue = header.contentType
        let body = Lookahead(input.decoded(from: header.transferEncoding))
        var origin: Origin = origin
        if let parts = Multipart(body, of: type) { return try readParts(parts, of: type, origin, depth: depth) }
        switch type.token {
        case "message/rfc822", "message/global":
            origin.distance += 1
            return try readEntity(body, origin, depth: depth + 1)
        case "application/pgp-encrypted" where try body.matches("Version: 1"): return
        case "text/html": origin.markAsHTML()
        case "text/plain" where type.parameters["format"]?.lowercased() == "flowed": origin.alteration = .flowedText
        case let other: isSMIME = isSMIME || other.containsBytes(of: "pkcs7")
        }
        try search(body, origin)
    }

    private func readParts(_ parts: Multipart, of type: FieldValue, _ origin: Origin, depth: Int) throws {
        try search(Lookahead(parts), origin, isShown: false)
        if type.isPGPSigned { try readSigned(parts, origin, depth: depth) }
        var origin: Origin = origin
        let ownDistance: Int = origin.distance
        while let piece = try parts.nextPiece() {
            guard piece == .part else { return try search(Lookahead(parts), origin) }
            try readEntity(Lookahead(parts), origin, depth: depth + 1)
            // The later alternatives repeat the first, which is the plainest.
            if type.token == "multipart/alternative" { origin.distance = ownDistance + 1 }
        }
    }

    /// Reads the two parts of a multipart/signed entity (RFC 3156, 5).
    private func readSigned(_ parts: Multipart, _ origin: Origin, depth: Int) throws {
        guard try parts.nextPiece() == .part else { return }
        let signed = SignedPart(parts, log: log)
        var origin: Origin = origin
        if visitor.entersSignedParts { try readEntity(Lookahead(parts), origin, depth: depth + 1) }
        origin.label = .signature
        origin.signsMail = true
        do {
            if visitor.entersSignedParts {
                try visitor.section(.packets(signed.signatures(), label: .signature), origin)
            } else {
                contentCount += 1
                try visitor.section(.cleartext(signed), origin)
            }
            try signed.signatures().drain()
        } catch let error as InputError where error.concernsOneBlock {
            try visitor.damage(error, origin)
        }
        hasFoundData = true
    }

    private func readAutocrypt(in header: MIMEHeader, _ origin: Origin) throws {
        var origin: Origin = origin
        origin.label = .publicKey
        for field in AutocryptField.all(in: header) {
            hasFoundAutocrypt = true
            do {
                try visitor.section(.packets(MemorySource(field.packets()), label: nil), origin)
            } catch let error as InputError {
                try visitor.damage(error, origin)
            }
        }
    }

    /// Looks for OpenPGP data in one part, as in a file of its own. HTML is looked into only for want of anything else.
    private func search(_ body: Lookahead, _ origin: Origin, isShown: Bool = true) throws {
        let start: Block = try body.peek(InputShape.prefixSize)
        guard start.count == InputShape.prefixSize || !start.allSatisfy(\.isBlankOrLineEnd) else { return }
        let reader = InputReader(part: body, origin, threads: threads, log: log)
        if origin.alteration != .html || !hasFoundData {
            do {
                try reader.visitSections(visitor)
            } catch is InputError where !reader.hasFoundBlock {
                // Most parts are something other than OpenPGP.
            }
        }
        hasFoundData = hasFoundData || reader.hasFoundBlock
        if isShown || reader.hasFoundBlock { contentCount += 1 }
    }
}

/// The first part of a multipart/signed entity, and the signatures in its second (RFC 3156, 5).
final class SignedPart: ReadableMessage {
    /// The part exactly as it was signed: with its own header, still in its transfer encoding, and with CRLF line ends.
    let text: any Source
    let metadata: LiteralMetadata = .detached

    private let parts: Multipart
    private let log: RepairLog
    private var signatureBlock: Result<any Source, any Error>?

    /// `parts` stands at the start of its first part.
    init(_ parts: Multipart, log: RepairLog) {
        self.parts = parts
        self.log = log
        var lineEnds = CanonicalLineEnds()
        text = SectionSource(MappedSource(parts) { lineEnds.convert($0) })
    }

    /// Opens an input for which `isWhole` holds.
    convenience init(entity input: Lookahead, log: RepairLog) throws {
        guard let parts = Multipart(input, of: try input.takeHeader().contentType), try parts.nextPiece() == .part
        else { throw InputError.missingMailSignature }
        self.init(parts, log: log)
    }

    /// Returns whether `input` is a multipart/signed entity. Nothing is used up.
    static func isWhole(of input: Lookahead) throws -> Bool {
        try MIMEHeader.ofMail(in: input)?.contentType.isPGPSigned == true
    }

    func signatures() throws -> any Source {
        let block: Result<any Source, any Error> = signatureBlock ?? Result(catching: openSignaturePart)
        signatureBlock = block
        return try block.get()
    }

    /// Whether a third part follows, which nobody has signed. Ask only once the signatures have been read.
    func hasFurtherPart() throws -> Bool { try parts.nextPiece() == .part }

    private func openSignaturePart() throws -> any Source {
        try text.drain()
        guard try parts.nextPiece() == .part else { throw InputError.missingMailSignature }
        let part = Lookahead(parts)
        let body = Lookahead(part.decoded(from: try part.takeHeader().transferEncoding))
        do {
            let reader = InputReader(part: body, Origin(), threads: SingleThread(), log: log)
            if case .packets(let source, _)? = try reader.next() { return source }
        } catch InputError.empty, InputError.foreign {}
        throw InputError.missingMailSignature
    }
}

extension Lookahead {
    /// Reads the header of a MIME entity, and moves to its body.
    fileprivate func takeHeader() throws -> MIMEHeader {
        let header = try MIMEHeader(peeking: self)
        guard !header.isOverLimit else { throw InputError.overLimit(.mailHeader) }
        advance(header.size)
        return header
    }
}

extension Multipart {
    /// RFC 2046 allows a boundary 70 characters, and some programs use more.
    fileprivate convenience init?(_ body: Lookahead, of type: FieldValue) {
        guard type.token.hasPrefix("multipart/"), let boundary = type.parameters["boundary"],
            (1...200).contains(boundary.utf8.count)
        else { return nil }
        self.init(body, boundary: boundary)
    }
}

extension FieldValue {
    fileprivate var isPGPSigned: Bool {
        token == "multipart/signed" && parameters["protocol"]?.lowercased() == "application/pgp-signature"
    }
}
