/// The first line and the fields of an HTTP/1.1 message (RFC 9112, sections 2 and 5).
struct HTTPHead {

    /// Collects a head from the pieces in which it arrives.
    struct Reader {
        private static let limit: Int = 8 << 10
        private var lines: LineReader = LineReader(limit: Self.limit)
        private var head: HTTPHead?
        private var count: Int = 0

        /// Returns the head once it is complete. The bytes after it stay in `input`. A malformed head throws `error`.
        mutating func read<Fault>(_ input: inout ArraySlice<UInt8>, or error: Fault) throws(Fault) -> HTTPHead? {
            while let bytes = try lines.next(from: &input, or: error) {
                count += bytes.count + 2
                guard count <= Self.limit, bytes.allSatisfy({ $0 >= 0x20 || $0 == 0x09 }) else { throw error }
                if bytes.isEmpty, let head { return head }
                let line = String(decoding: bytes, as: UTF8.self)
                if head == nil {
                    head = HTTPHead(words: line.split(separator: " "))
                } else {
                    try head?.add(line, or: error)
                }
            }
            return nil
        }
    }

    /// The words of the request line or the status line.
    let words: [Substring]
    /// The fields, by their names in lower case. The values of a repeated field are joined by commas.
    private var fields: [String: String] = [:]

    private init(words: [Substring]) { self.words = words }

    static func encode(_ lines: [String]) -> [UInt8] { Array((lines + ["", ""]).joined(separator: "\r\n").utf8) }

    /// Returns the items of a field without the blanks around them, or none if the field is absent.
    subscript(name: String) -> [String] {
        (fields[name] ?? "").split(separator: ",").map {
            $0.split(whereSeparator: \.isWhitespace).joined(separator: " ")
        }
    }

    func field(_ name: String, lists token: String) -> Bool { self[name].contains { $0.lowercased() == token } }

    private mutating func add<Fault>(_ line: String, or error: Fault) throws(Fault) {
        guard let colon = line.firstIndex(of: ":"), colon > line.startIndex,
            !line[..<colon].contains(where: \.isWhitespace)
        else { throw error }
        fields[line[..<colon].lowercased(), default: ""] += "," + line[colon...].dropFirst()
    }
}

/// Collects lines that end in CR LF, or in LF alone, from the pieces in which they arrive.
struct LineReader {

    private let limit: Int
    private var partial: [UInt8] = []

    init(limit: Int) { self.limit = limit }

    /// Takes bytes from `input` up to the end of a line. Returns nil if it has taken them all without finding one.
    /// A line over the limit throws `error`.
    mutating func next<Fault>(from input: inout ArraySlice<UInt8>, or error: Fault) throws(Fault) -> [UInt8]? {
        let piece: ArraySlice<UInt8> = input.prefix { $0 != 0x0A }
        guard partial.count + piece.count <= limit else { throw error }
        partial += piece
        input.removeFirst(piece.count)
        guard input.popFirst() != nil else { return nil }
        defer { partial = [] }
        return partial.dropLast(partial.last == 0x0D ? 1 : 0)
    }
}
