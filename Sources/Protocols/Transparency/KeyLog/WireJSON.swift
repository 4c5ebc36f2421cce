import Primitives

/// As much of JSON (RFC 8259) as the log's API needs. Strings stay bytes, since signatures cover them.
enum WireJSON {
    case text([UInt8])
    case array([WireJSON])
    case object([String: WireJSON])
    /// A number, a truth value or null, which a later server may add.
    case other(Line)

    /// Nil for what is not JSON, names a member twice, or is far deeper or busier than any answer.
    init?(_ bytes: [UInt8]) {
        var reader = Reader(rest: bytes[...])
        guard let value = reader.value(depth: 0), reader.peek() == nil else { return nil }
        self = value
    }

    subscript(name: String) -> WireJSON? { if case .object(let members) = self { members[name] } else { nil } }

    var text: [UInt8]? { if case .text(let bytes) = self { bytes } else { nil } }

    var encoded: [UInt8] {
        switch self {
        case .other(let word): Array(word)
        case .text(let bytes): Self.quoted(bytes)
        case .array(let values): Self.list("[", values.map(\.encoded), "]")
        case .object(let members): Self.list("{", members.sorted { $0.key < $1.key }.map(Self.member), "}")
        }
    }

    private static func member(_ name: String, _ value: WireJSON) -> [UInt8] {
        quoted(Array(name.utf8)) + ":".utf8 + value.encoded
    }

    private static func list(_ open: Unicode.Scalar, _ items: [[UInt8]], _ close: Unicode.Scalar) -> [UInt8] {
        var output: [UInt8] = [UInt8(ascii: open)]
        for item in items {
            if output.count > 1 { output.append(UInt8(ascii: ",")) }
            output += item
        }
        return output + [UInt8(ascii: close)]
    }

    private static func quoted(_ text: [UInt8]) -> [UInt8] {
        var output: [UInt8] = [.quote]
        var rest: Line = text[...]
        while true {
            output += rest.takePlainText()
            switch rest.popFirst() {
            case nil: return output + [.quote]
            case .lineFeed?: output += #"\n"#.utf8
            case let byte?: output += #"\u00\#([byte].hex)"#.utf8
            }
        }
    }
}

private struct Reader {
    private static let deepest: Int = 16
    private static let escapes: [UInt8: UInt8] = Dictionary(
        uniqueKeysWithValues: zip(#""\/bfnrt"#.utf8, "\"\\/\u{8}\u{C}\n\r\t".utf8))

    var rest: Line
    /// A value costs far more memory than the two bytes that it takes to send one.
    var valuesLeft: Int = 1 << 16

    /// The next byte that is not white space.
    mutating func peek() -> UInt8? {
        rest = rest.drop { $0 == .space || $0 == .lineFeed || $0 == 0x0D || $0 == 0x09 }
        return rest.first
    }

    mutating func value(depth: Int) -> WireJSON? {
        valuesLeft -= 1
        guard depth < Self.deepest, valuesLeft > 0 else { return nil }
        if peek() == .quote { return text().map(WireJSON.text) }
        if take("[") { return array(depth: depth + 1) }
        if take("{") { return object(depth: depth + 1) }
        let word: Line = rest.prefix(64).prefix { !",]} \t\r\n".utf8.contains($0) }
        let isNumber: Bool = word.allSatisfy("0123456789+-.eE".utf8.contains) && Double(word.string) != nil
        rest.removeFirst(word.count)
        return isNumber || ["true", "false", "null"].contains(word.string) ? .other(word) : nil
    }

    private mutating func array(depth: Int) -> WireJSON? {
        var values: [WireJSON] = []
        while !take("]") {
            guard values.isEmpty || take(","), let value = value(depth: depth) else { return nil }
            values.append(value)
        }
        return .array(values)
    }

    private mutating func object(depth: Int) -> WireJSON? {
        var members: [String: WireJSON] = [:]
        while !take("}") {
            guard members.isEmpty || take(","), let name = text(), take(":"), let value = value(depth: depth),
                members.updateValue(value, forKey: name.string) == nil
            else { return nil }
        }
        return .object(members)
    }

    private mutating func text() -> [UInt8]? {
        guard take("\"") else { return nil }
        var bytes: [UInt8] = []
        while true {
            bytes += rest.takePlainText()
            if rest.first == .quote { break }
            if let unit = codeUnit() {
                let units: [UInt16] = UTF16.isLeadSurrogate(unit) ? [unit, codeUnit() ?? 0] : [unit]
                guard let character = String(validating: units, as: UTF16.self) else { return nil }
                bytes += character.utf8
            } else {
                guard rest.popFirst() == .backslash, let byte = rest.popFirst().flatMap({ Self.escapes[$0] }) else {
                    return nil
                }
                bytes.append(byte)
            }
        }
        rest.removeFirst()
        return bytes
    }

    /// An escape of the form `\u2014`, if one is next.
    private mutating func codeUnit() -> UInt16? {
        guard let digits = rest.after(#"\u"#)?.prefix(4), let pair = [UInt8](hex: digits.string), pair.count == 2 else {
            return nil
        }
        rest.removeFirst(6)
        return UInt16(pair[0]) << 8 | UInt16(pair[1])
    }

    private mutating func take(_ mark: Unicode.Scalar) -> Bool {
        guard peek() == UInt8(ascii: mark) else { return false }
        rest.removeFirst()
        return true
    }
}

extension UInt8 {
    fileprivate static let quote: UInt8 = 0x22
    fileprivate static let backslash: UInt8 = 0x5C
}

extension ArraySlice<UInt8> {
    /// Removes and returns the leading bytes that stand for themselves in a string.
    fileprivate mutating func takePlainText() -> Line {
        let plain: Line = prefix { $0 >= .space && $0 != .quote && $0 != .backslash }
        removeFirst(plain.count)
        return plain
    }
}
