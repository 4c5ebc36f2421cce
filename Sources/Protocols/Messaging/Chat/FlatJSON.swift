import Primitives

/// A JSON object (RFC 8259) of whole numbers and of ASCII strings without escapes, which is all that a chat sends.
struct FlatJSON {
    enum Value {
        case number(UInt64)
        case string(String)

        static func bytes(_ bytes: some ByteString) -> Value { .string(Base64.standard.encode(bytes)) }
    }

    private static let memberLimit: Int = 16

    private var members: [(name: String, value: Value)] = []

    init(_ members: KeyValuePairs<String, Value>) { self.members = members.map { ($0, $1) } }

    /// Takes members in any order and with any spacing, but no name twice.
    init(parsing bytes: [UInt8]) throws(FrameError) {
        var scanner = Scanner(rest: Block(bytes))
        try scanner.expect("{")
        repeat {
            let name: String = try scanner.string()
            try scanner.expect(":")
            guard self[name] == nil, members.count < Self.memberLimit else { throw .malformed }
            members.append((name, try scanner.value()))
        } while scanner.skip(",")
        try scanner.expect("}")
        guard scanner.peek() == nil else { throw .malformed }
    }

    var encoded: [UInt8] {
        let texts: [String] = members.map { name, value in
            switch value {
            case .number(let number): "\"\(name)\":\(number)"
            case .string(let string): "\"\(name)\":\"\(string)\""
            }
        }
        return Array("{\(texts.joined(separator: ","))}".utf8)
    }

    subscript(name: String) -> Value? { members.first { $0.name == name }?.value }

    func number(_ name: String) throws(FrameError) -> UInt64 {
        guard case .number(let number) = self[name] else { throw .malformed }
        return number
    }

    func bytes(_ name: String, count: Int? = nil) throws(FrameError) -> [UInt8] {
        guard case .string(let text) = self[name], let bytes = Base64.standard.decode(text),
            bytes.count == count ?? bytes.count
        else { throw .malformed }
        return bytes
    }
}

private struct Scanner {
    var rest: Block

    /// The next byte that is not a blank.
    mutating func peek() -> UInt8? {
        rest = rest.dropFirst(rest.firstIndex { $0 != 0x20 && $0 != 0x09 && $0 != 0x0A && $0 != 0x0D } ?? rest.count)
        return rest.first
    }

    mutating func skip(_ mark: Unicode.Scalar) -> Bool {
        guard peek() == UInt8(ascii: mark) else { return false }
        rest = rest.dropFirst()
        return true
    }

    mutating func expect(_ mark: Unicode.Scalar) throws(FrameError) {
        guard skip(mark) else { throw .malformed }
    }

    mutating func string() throws(FrameError) -> String {
        try expect("\"")
        guard let end = rest.position(of: UInt8(ascii: "\"")) else { throw .malformed }
        let text: Block = rest.prefix(end)
        guard text.allSatisfy({ $0 >= 0x20 && $0 < 0x7F && $0 != UInt8(ascii: "\\") }) else { throw .malformed }
        rest = rest.dropFirst(end + 1)
        return String(decoding: text, as: UTF8.self)
    }

    mutating func value() throws(FrameError) -> FlatJSON.Value {
        guard peek() != UInt8(ascii: "\"") else { return .string(try string()) }
        let end: Int = rest.firstIndex { !(0x30...0x39).contains($0) } ?? rest.count
        let digits = String(decoding: rest.prefix(end), as: UTF8.self)
        guard let number = UInt64(digits), String(number) == digits else { throw .malformed }
        rest = rest.dropFirst(end)
        return .number(number)
    }
}
