import Primitives

/// The fields that precede the data in a Literal Data packet (RFC 9580, 5.9). Only LibrePGP's signatures cover them,
/// so the file name and the date are never acted on.
struct LiteralMetadata: Sendable {
    let bytes: [UInt8]

    static let binary: Self = Self(format: "b")
    static let text: Self = Self(format: "u")
    /// What LibrePGP hashes where there is no such packet.
    static let detached: Self = Self(format: "\0")
    static let cleartext: Self = Self(format: "t")

    private init(format: Unicode.Scalar) {
        bytes = [UInt8(ascii: format), 0, 0, 0, 0, 0]
    }

    init(from body: BufferedSource) throws {
        let start: [UInt8] = try body.exactly(2)
        bytes = start + (try body.exactly(Int(start[1]) + 4))
    }

    var isText: Bool { bytes.first == UInt8(ascii: "u") || bytes.first == UInt8(ascii: "t") }
}
