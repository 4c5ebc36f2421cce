import Primitives

/// The header of a mail or of one of its parts (RFC 5322, 2.2), with only the fields that matter to OpenPGP.
struct MIMEHeader {
    static let limit: Int = 256 << 10

    private static let mailFields: [String] = ["content-type", "content-transfer-encoding", "autocrypt"]
    private static let keptFields: Set<String> = Set(mailFields + ["autocrypt-gossip", "from", "to", "cc", "reply-to"])

    /// The number of bytes before the body.
    private(set) var size: Int = 0
    private var fields: [String: [String]] = [:]
    private var endsInEmptyLine: Bool = false

    /// Reads the header at the start of `input`, and uses nothing up. A line that is no field ends it too.
    init(peeking input: Lookahead) throws {
        let text: Block = try input.peek(Self.limit)
        for envelope in ["From ", ">From "] where text.dropFirst(size).starts(with: envelope.utf8) {
            size = Self.endOfLine(in: text, from: size)
        }
        while let colon = Self.endOfName(in: text, from: size) {
            var end: Int = Self.endOfLine(in: text, from: colon)
            while text.dropFirst(end).first?.isBlank == true { end = Self.endOfLine(in: text, from: end) }
            let name = String(decoding: text.prefix(colon).dropFirst(size), as: UTF8.self).lowercased()
            if Self.keptFields.contains(name) {
                let unfolded: [UInt8] = text.prefix(end).dropFirst(colon + 1).map { $0.isBlankOrLineEnd ? 0x20 : $0 }
                fields[name, default: []].append(String(decoding: unfolded, as: UTF8.self))
            }
            size = end
        }
        guard let emptyLine = try input.lineEndLength(at: size) else { return }
        size += emptyLine
        endsInEmptyLine = true
    }

    /// Returns the header if `input` starts as a mail that needs a MIME reader. Any other mail is plain text.
    static func ofMail(in input: Lookahead) throws -> MIMEHeader? {
        guard let first = try input.byte(at: 0), first.isLetter else { return nil }
        let header = try MIMEHeader(peeking: input)
        let hasMailField: Bool = mailFields.contains { header.fields[$0] != nil }
        return hasMailField && (header.endsInEmptyLine || header.isOverLimit) ? header : nil
    }

    var isOverLimit: Bool { size >= Self.limit }

    /// The media type in lower case, which is empty if none is stated, and its parameters (RFC 2045, 5.1).
    var contentType: FieldValue { FieldValue(self["content-type"].first ?? "") }

    var transferEncoding: String { FieldValue(self["content-transfer-encoding"].first ?? "").token }

    /// Returns the value of each field with this name, which is in lower case.
    subscript(name: String) -> [String] { fields[name] ?? [] }

    private static func endOfLine(in text: Block, from start: Int) -> Int {
        text.position(of: .lineFeed, from: start).map { $0 + 1 } ?? text.count
    }

    /// Returns the position of the colon after a field's name, or nil if no field starts here.
    static func endOfName(in text: Block, from start: Int) -> Int? {
        let end: Int = start + text.dropFirst(start).leadingCount { (0x21...0x7E).contains($0) && $0 != .colon }
        return end > start && (end == limit || text.dropFirst(end).first == .colon) ? end : nil
    }
}

/// The value of a field in the form `token; name=value; name="value"`.
struct FieldValue {
    /// What stands before the parameters, in lower case.
    private(set) var token: String = ""
    /// The parameters, under their names in lower case. The first of a name counts.
    private(set) var parameters: [String: String] = [:]

    init(_ text: String) {
        for item in Self.items(in: text) {
            let halves: [String] = item.split(separator: .equals, maxSplits: 1, omittingEmptySubsequences: false)
                .map { String(decoding: $0, as: UTF8.self) }
            guard let name = halves.first?.lowercased() else { continue }
            if halves.count == 1, token.isEmpty { token = name }
            if halves.count == 2, parameters[name] == nil { parameters[name] = halves.last }
        }
    }

    /// Splits the text at its semicolons, and drops quotation marks, comments and the blanks outside quotes.
    private static func items(in text: String) -> [[UInt8]] {
        var items: [[UInt8]] = []
        var item: [UInt8] = []
        var (isQuoted, commentDepth) = (false, 0)
        var bytes: String.UTF8View.Iterator = text.utf8.makeIterator()
        while let byte = bytes.next() {
            switch Unicode.Scalar(byte) {
            case "\\" where isQuoted || commentDepth > 0:
                if let escaped = bytes.next(), isQuoted { item.append(escaped) }
            case "\"" where commentDepth == 0: isQuoted.toggle()
            case _ where isQuoted: item.append(byte)
            case "(": commentDepth += 1
            case ")" where commentDepth > 0: commentDepth -= 1
            case _ where commentDepth > 0 || byte.isBlank: break
            case ";":
                items.append(item)
                item = []
            default: item.append(byte)
            }
        }
        return items + [item]
    }
}
