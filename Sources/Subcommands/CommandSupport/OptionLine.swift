import Platform
import Primitives

/// A line of one of GnuPG's option or parameter files: a name, and perhaps a value.
package struct OptionLine {
    private static let fileLimit: Int = 64 << 10

    package let name: String
    /// The value may be a passphrase, so it stays in guarded memory until `text` is asked for.
    package let value: SecretBytes

    package var text: String { String(decoding: value.block, as: UTF8.self) }

    /// Reads a file. In a parameter file, a colon follows each name and quotation marks have no meaning.
    package static func all(in file: File, asParameters: Bool = false) throws -> [OptionLine] {
        guard let contents = try file.readSecret(limit: fileLimit) else {
            throw Failure(.badData, "\(file.name) is longer than \(ByteCount(fileLimit))")
        }
        return all(in: contents, asParameters: asParameters)
    }

    package static func all(in contents: SecretBytes, asParameters: Bool = false) -> [OptionLine] {
        let (colon, quote): (UInt8, UInt8) = (UInt8(ascii: ":"), UInt8(ascii: "\""))
        var rest: SecretBytes = contents.asText
        var lines: [OptionLine] = []
        while !rest.isEmpty {
            let whole: SecretBytes = rest.prefix(rest.block.position(of: 0x0A) ?? rest.count)
            rest = rest.dropFirst(whole.count + 1)
            let line: SecretBytes = whole.withoutBlanksAround
            let name: SecretBytes = line.prefix(line.block.prefix { $0 > 0x20 && !(asParameters && $0 == colon) }.count)
            guard !line.isEmpty, name.block.first != UInt8(ascii: "#") else { continue }
            var value: SecretBytes = line.dropFirst(name.count).withoutBlanksAround
            if asParameters, value.block.first == colon { value = value.dropFirst(1).withoutBlanksAround }
            if !asParameters, value.block.first == quote {
                value = value.dropFirst(1).dropLast(value.block.last == quote ? 1 : 0)
            }
            lines.append(OptionLine(name: String(decoding: name.block, as: UTF8.self), value: value))
        }
        return lines
    }
}

extension SecretBytes {
    fileprivate var withoutBlanksAround: SecretBytes {
        dropFirst(block.prefix { $0 <= 0x20 }.count).withoutTrailingWhitespace
    }
}
