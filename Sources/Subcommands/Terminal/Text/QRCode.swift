import CQRencode
import Platform
import Primitives

/// A QR code, made by libqrencode.
package struct QRCode {
    package enum Problem: Error, CustomStringConvertible {
        case noLibrary
        case tooLong(Int)

        package var description: String {
            switch self {
            case .noLibrary: "\(QRCode.library) is not installed"
            case .tooLong(let count):
                "too large for a QR code: it takes \(count) characters, and \(QRCode.capacity) fit"
            }
        }
    }

    private typealias Encode =
        @convention(c) (Int32, UnsafePointer<UInt8>, Int32, QRecLevel) -> UnsafeMutablePointer<QRcode>?
    private typealias Release = @convention(c) (UnsafeMutablePointer<QRcode>) -> Void

    private static let library: String = "libqrencode.so.4"
    /// The number of bytes that the largest code holds at the lowest level of error correction.
    private static let capacity: Int = 2953
    /// The light margin that a scanner needs.
    private static let quietZone: Int = 4

    /// The rows of modules, including the margin. A dark module is true.
    private let rows: [[Bool]]

    package init(_ text: String) throws(Problem) {
        let bytes: [UInt8] = Array(text.utf8)
        guard let library = try? SharedLibrary(Self.library),
            let encode: Encode = try? library.function("QRcode_encodeData"),
            let release: Release = try? library.function("QRcode_free")
        else { throw .noLibrary }
        guard bytes.count <= Self.capacity,
            let code = encode(Int32(bytes.count), bytes, 0, QR_ECLEVEL_L)
        else { throw .tooLong(bytes.count) }
        defer { release(code) }
        let inside: Range<Int> = 0..<Int(code.pointee.width)
        let span: Range<Int> = -Self.quietZone..<inside.count + Self.quietZone
        rows = span.map { row in
            span.map {
                inside.contains(row) && inside.contains($0) && code.pointee.data[row * inside.count + $0] & 1 == 1
            }
        }
    }

    package var width: Int { rows.count }

    /// Draws two rows in each line. It draws the light modules, which suits a dark terminal. With colour it suits any.
    package func lines(_ style: Style) -> [DisplayText] {
        stride(from: 0, to: width, by: 2).map { top in
            let cells: [Character] = zip(rows[top], rows[min(top + 1, width - 1)]).map { upper, lower in
                upper ? (lower ? " " : "▄") : (lower ? "▀" : "█")
            }
            return style.whiteOnBlack(DisplayText(String(cells)))
        }
    }

    /// Returns the code as a PNG image. A module is eight pixels wide and high, which makes it one byte of a row.
    package func png() throws -> [UInt8] {
        let lines: [[UInt8]] = rows.flatMap { repeatElement($0.map { $0 ? 0x00 : 0xFF }, count: 8) }
        return try PNG.bilevel(lines, width: 8 * width)
    }
}
