/// A reply or an event on tor's control port (control specification, 2.3).
struct TorReply {
    /// Collects replies from the pieces in which they arrive.
    struct Reader {
        private static let mostLines: Int = 64
        private var reader: LineReader = LineReader(limit: 8 << 10)
        private var lines: [[UInt8]] = []
        /// Within the data after a `+` line, which nothing here asks for.
        private var isInData: Bool = false

        mutating func next(from input: inout ArraySlice<UInt8>) throws(TorControlError) -> TorReply? {
            while let line = try nextLine(from: &input) {
                if isInData {
                    isInData = line != [UInt8(ascii: ".")]
                    continue
                }
                guard line.count >= 4, " -+".utf8.contains(line[3]), lines.count < Self.mostLines,
                    let status = Int(String(decoding: line.prefix(3), as: UTF8.self))
                else { throw .notTor }
                lines.append(Array(line.dropFirst(4)))
                isInData = line[3] == UInt8(ascii: "+")
                guard line[3] == UInt8(ascii: " ") else { continue }
                defer { lines = [] }
                return TorReply(status: status, lines: lines)
            }
            return nil
        }

        private mutating func nextLine(from input: inout ArraySlice<UInt8>) throws(TorControlError) -> [UInt8]? {
            do { return try reader.next(from: &input) } catch { throw .notTor }
        }
    }

    let status: Int
    let lines: [[UInt8]]

    var text: String { String(decoding: lines.last ?? [], as: UTF8.self) }

    /// The value of the first `key=value`, unquoted.
    subscript(key: String) -> String? {
        let start: [UInt8] = Array("\(key)=".utf8)
        return lines.flatMap(Self.words).first { $0.starts(with: start) }
            .map { String(decoding: $0.dropFirst(start.count), as: UTF8.self) }
    }

    /// Splits at spaces outside quotes.
    private static func words(of line: [UInt8]) -> [[UInt8]] {
        var words: [[UInt8]] = [[]]
        var rest: ArraySlice<UInt8> = line[...]
        var isQuoted: Bool = false
        while let byte = rest.popFirst() {
            switch Unicode.Scalar(byte) {
            case "\"": isQuoted.toggle()
            case " " where !isQuoted: words.append([])
            case "\\" where isQuoted: words[words.count - 1].append(unescape(&rest))
            default: words[words.count - 1].append(byte)
            }
        }
        return words
    }

    /// What follows a backslash (2.1.1). Tor writes each byte beyond ASCII in octal.
    private static func unescape(_ rest: inout ArraySlice<UInt8>) -> UInt8 {
        let digits: ArraySlice<UInt8> = rest.prefix(3).prefix { "01234567".utf8.contains($0) }
        if let byte = UInt8(String(decoding: digits, as: UTF8.self), radix: 8) {
            rest.removeFirst(digits.count)
            return byte
        }
        let byte: UInt8 = rest.popFirst() ?? UInt8(ascii: "\\")
        switch Unicode.Scalar(byte) {
        case "n": return 0x0A
        case "r": return 0x0D
        case "t": return 0x09
        default: return byte
        }
    }
}
