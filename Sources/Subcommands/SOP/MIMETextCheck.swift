import CommandSupport
import Primitives

/// Passes a stream on, and throws where it is not in the form that PGP/MIME signs (RFC 3156, 3).
final class MIMETextCheck: Sink {
    private static let failure: Failure = Failure(
        .expectedText, "the input is not 7-bit text with CRLF line ends and no blanks before them",
        hint: "Encode it as quoted-printable or base64 first.")

    private let next: any Sink
    private var previous: UInt8 = 0x0A

    init(_ next: any Sink) { self.next = next }

    func write(_ block: Block) throws {
        for byte in block {
            guard (1..<0x80).contains(byte), (previous == 0x0D) == (byte == 0x0A), byte != 0x0D || !isAfterBlank else {
                throw Self.failure
            }
            previous = byte
        }
        try next.write(block)
    }

    func finish() throws {
        guard previous != 0x0D, !isAfterBlank else { throw Self.failure }
        try next.finish()
    }

    private var isAfterBlank: Bool { previous == 0x20 || previous == 0x09 }
}
