import Platform
import Primitives

/// A file that holds a passphrase, a password or a recovery code.
package struct SecretFile {
    private static let limit: Int = 64 << 10
    private static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]

    private let contents: SecretBytes

    package init(_ file: File) throws {
        guard let contents = try file.readSecret(limit: Self.limit) else {
            throw Failure(
                .badData, "\(file.name) is longer than \(ByteCount(Self.limit)), too long for a password",
                hint: "Check that this is the right file.")
        }
        self.contents = contents
    }

    /// Without what an editor or a shell adds: a byte-order mark, a final line end, and UTF-16 in place of UTF-8.
    package var secret: SecretBytes {
        let text: SecretBytes = text
        let lineEnd: [UInt8]? = [[0x0D, 0x0A], [0x0A], [0x0D]].first { text.suffix($0.count).constantTimeEquals($0) }
        return text.dropLast(lineEnd?.count ?? 0)
    }

    /// What other programs would have made of the file, for unlocking: also its first line alone, and all of it.
    /// A file that is not UTF-8 is read as Latin-1 too.
    package var readings: [SecretBytes] {
        let firstLines: [SecretBytes] = [text, contents].map { $0.prefix($0.block.position(of: 0x0A) ?? $0.count) }
        let fromLatin1: SecretBytes? = secret.isUTF8 ? nil : Self.utf8(secret.block.lazy.map { UInt16($0) })
        return (firstLines + [contents, fromLatin1].compactMap { $0 })
            .reduce([secret]) { $0.contains($1) ? $0 : $0 + [$1] }
    }

    private var text: SecretBytes {
        let decoded: SecretBytes = fromUTF16 ?? contents
        return decoded.dropFirst(decoded.block.starts(with: Self.byteOrderMark) ? 3 : 0)
    }

    /// Windows PowerShell's `>` writes UTF-16. It is known by its byte-order mark, or by a zero in every pair.
    private var fromUTF16: SecretBytes? {
        let bytes: Block = contents.block
        guard !bytes.isEmpty, bytes.count.isMultiple(of: 2) else { return nil }
        for high in 0...1 {
            let units: some Collection<UInt16> = (0..<bytes.count / 2).lazy
                .map { UInt16(bytes[2 * $0 + high]) << 8 | UInt16(bytes[2 * $0 + 1 - high]) }
            if units.first == 0xFEFF || units.allSatisfy({ $0 > 0 && $0 <= 0xFF }) { return Self.utf8(units) }
        }
        return nil
    }

    private static func utf8(_ units: some Collection<UInt16>) -> SecretBytes? {
        var count: Int = 0
        var isDamaged: Bool = false
        let converted = SecretBytes(count: 3 * units.count) { output in
            isDamaged = transcode(units.makeIterator(), from: UTF16.self, to: UTF8.self, stoppingOnError: true) {
                output[count] = $0
                count += 1
            }
        }
        return isDamaged ? nil : converted.prefix(count)
    }
}
