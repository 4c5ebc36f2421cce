/// A value to write as JSON (RFC 8259). Members keep the order they are given in.
package enum JSON: Sendable {
    case null
    case bool(Bool)
    case number(Int)
    case string(String)
    case array([JSON])
    case object([(key: String, value: JSON)])

    package init(_ value: Bool?) { self = value.map(JSON.bool) ?? .null }
    package init(_ value: Int?) { self = value.map(JSON.number) ?? .null }
    package init(_ value: String?) { self = value.map(JSON.string) ?? .null }
    package init(_ values: [String]) { self = .array(values.map(JSON.string)) }

    /// The document indented by two spaces, without a final line break. It is safe to show on a terminal.
    package var text: String {
        var output = ""
        write(to: &output, margin: "\n")
        return output
    }

    /// The document on one line. Line ends in strings are escaped, so every one in `text` can be removed.
    package var line: String {
        text.split(separator: "\n").map { $0.drop { $0 == " " } + ($0.last == "," ? " " : "") }.joined()
    }

    private func write(to output: inout String, margin: String) {
        switch self {
        case .null: output += "null"
        case .bool(let value): output += String(value)
        case .number(let value): output += String(value)
        case .string(let value): output += Self.quoted(value)
        case .array(let values): Self.write(values.map { ("", $0) }, in: ("[", "]"), to: &output, margin: margin)
        case .object(let members):
            Self.write(members.map { (Self.quoted($0) + ": ", $1) }, in: ("{", "}"), to: &output, margin: margin)
        }
    }

    private static func write(
        _ items: [(label: String, value: JSON)], in brackets: (open: String, close: String), to output: inout String,
        margin: String
    ) {
        let inner: String = margin + "  "
        output += brackets.open
        for (index, item) in items.enumerated() {
            output += (index == 0 ? "" : ",") + inner + item.label
            item.value.write(to: &output, margin: inner)
        }
        output += (items.isEmpty ? "" : margin) + brackets.close
    }

    private static func quoted(_ text: String) -> String {
        var output = "\""
        for scalar in text.unicodeScalars {
            if scalar.isUnsafeToDisplay {
                for unit in scalar.utf16 { output += "\\u" + String(0x10000 + Int(unit), radix: 16).dropFirst() }
            } else {
                if scalar == "\"" || scalar == "\\" { output += "\\" }
                output.unicodeScalars.append(scalar)
            }
        }
        return output + "\""
    }
}

extension JSON: ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral, ExpressibleByStringInterpolation {
    package init(booleanLiteral value: Bool) { self = .bool(value) }
    package init(integerLiteral value: Int) { self = .number(value) }
    package init(stringLiteral value: String) { self = .string(value) }
}

extension JSON: ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral {
    package init(arrayLiteral values: JSON...) { self = .array(values) }
    package init(dictionaryLiteral members: (String, JSON)...) { self = .object(members.map { ($0, $1) }) }
}
