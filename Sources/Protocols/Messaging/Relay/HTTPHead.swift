/// The first line and the fields of an HTTP/1.1 message (RFC 9112, sections 2 and 5).
struct HTTPHead {
    struct Malformed: Error {}

    /// Collects a head from the pieces in which it arrives.
    struct Reader {
        private static let limit: Int = 8 << 10
        private var lines: LineReader = LineReader(limit: Self.limit)
        private var head: HTTPHead?
        private var count: Int = 0

        /// Nil until the head is whole. What follows it stays in `input`.
        mutating func read(_ input: inout ArraySlice<UInt8>) throws -> HTTPHead? {
            while let bytes = try lines.next(from: &input) {
                count += bytes.count + 2
                guard count <= Self.limit, bytes.allSatisfy({ $0 >= 0x20 || $0 == 0x09 }) else { throw Malformed() }
                if bytes.isEmpty, let head { return head }
                let line = String(decoding: bytes, as: UTF8.self)
                if head == nil { head = HTTPHead(words: line.split(separator: " ")) } else { try head?.add(line) }
            }
            return nil
        }
    }

    /// Those of the request line or the status line.
    let words: [Substring]
    /// By their names in lower case. The values of a repeated field are joined by commas.
    private var fields: [String: String] = [:]

    private init(words: [Substring]) { self.words = words }

    static func encode(_ lines: [String]) -> [UInt8] { Array((lines + ["", ""]).joined(separator: "\r\n").utf8) }

    /// The items of a field, without the blanks around them. None if it is absent.
    subscript(name: String) -> [String] {
        (fields[name] ?? "").split(separator: ",").map {
            $0.split(whereSeparator: \.isWhitespace).joined(separator: " ")
        }
    }

    func field(_ name: String, lists token: String) -> Bool { self[name].contains { $0.lowercased() == token } }

    private mutating func add(_ line: String) throws {
        guard let colon = line.firstIndex(of: ":"), colon > line.startIndex,
            !line[..<colon].contains(where: \.isWhitespace)
        else { throw Malformed() }
        fields[line[..<colon].lowercased(), default: ""] += "," + line[colon...].dropFirst()
    }
}
