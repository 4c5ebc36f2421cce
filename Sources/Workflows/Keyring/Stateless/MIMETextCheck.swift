import Primitives

/// Passes a stream on, and throws where it is not in the form that PGP/MIME signs (RFC 3156, 3).
package final class MIMETextCheck: Sink {
    private let next: any Sink
    private var previous: UInt8 = 0x0A

    package init(_ next: any Sink) { self.next = next }

    package func write(_ block: Block) throws {
        for byte in block {
            guard (1..<0x80).contains(byte), (previous == 0x0D) == (byte == 0x0A), byte != 0x0D || !isAfterBlank else {
                throw StatelessError.notMIMEText
            }
            previous = byte
        }
        try next.write(block)
    }

    package func finish() throws {
        guard previous != 0x0D, !isAfterBlank else { throw StatelessError.notMIMEText }
        try next.finish()
    }

    private var isAfterBlank: Bool { previous == 0x20 || previous == 0x09 }
}
