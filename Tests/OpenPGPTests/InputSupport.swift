import Foundation
import Primitives
import TestSupport

@testable import OpenPGP

/// Everything that `InputReader` makes of an input.
struct IntakeOutcome {
    var packets: [[UInt8]] = []
    var labels: [ArmorLabel?] = []
    var texts: [[UInt8]] = []
    var hashNames: [String] = []
    var repairs: [Repair] = []

    init(_ text: String) throws { try self.init(text.bytes) }

    init(_ bytes: [UInt8], pieces: Int? = nil) throws {
        try self.init(source: pieces.map { ChoppedSource(bytes, largest: $0) } ?? MemorySource(bytes))
    }

    init(source: any Source) throws {
        let heard = Locked<[Repair]>([])
        let intake = InputReader(source) { repair in heard.withLock { $0.append(repair) } }
        while let section = try intake.next() {
            switch section {
            case .packets(let source, let label):
                packets.append(try Self.all(source))
                labels.append(label)
            case .cleartext(let reader):
                hashNames += (reader as? CleartextReader)?.hashNames ?? []
                texts.append(try Self.all(reader.text))
                packets.append(try Self.all(reader.signatures()))
            }
        }
        repairs = heard.withLock { $0 }
    }

    private static func all(_ source: any Source) throws -> [UInt8] { try source.collect(limit: .max)?.array ?? [] }
}

enum IntakeSample {
    /// A packet with a true header and version, and noise for the rest.
    static func packet(type: UInt8 = 6, count: Int = 403, seed: UInt64 = 1) -> [UInt8] {
        var random = SeededRandom(seed: seed)
        let length = count < 192 ? [UInt8(count)] : [255] + count.bigEndianBytes(4)
        return [0xC0 | type] + length + [4] + random.bytes(count - 1)
    }

    static func armor(
        _ bytes: [UInt8] = packet(), label: ArmorLabel = .publicKey, checksum: Bool = true, comments: [String] = []
    ) throws -> String {
        let output = MemorySink()
        let writer = ArmorWriter(label, checksum: checksum, comments: comments, to: output)
        try writer.write(bytes: bytes)
        try writer.finish()
        return output.contents.text
    }

    static func utf16(_ text: String, bigEndian: Bool = false) -> [UInt8] {
        text.utf16.flatMap { (bigEndian ? $0 : $0.byteSwapped).bigEndianBytes(2) }
    }

    static func base64(_ bytes: [UInt8]) -> String {
        Data(bytes).base64EncodedString(options: [.lineLength76Characters, .endLineWithLineFeed])
    }

    /// RFC 2045, 6.7, with soft line breaks at `width`.
    static func quotedPrintable(_ text: String, width: Int = 75) -> String {
        text.components(separatedBy: "\n").map { line in
            var (output, column) = ("", 0)
            for (index, byte) in line.utf8.enumerated() {
                let isPlain =
                    byte != 0x3D && (0x21...0x7E).contains(byte) || byte == 0x20 && index < line.utf8.count - 1
                let piece = isPlain ? String(Unicode.Scalar(byte)) : "=" + [byte].hex
                if column + piece.count > width { (output, column) = (output + "=\n", 0) }
                (output, column) = (output + piece, column + piece.count)
            }
            return output
        }.joined(separator: "\n")
    }
}
