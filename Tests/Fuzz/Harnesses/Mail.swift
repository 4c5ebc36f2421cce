import OpenPGP
import Primitives
import TestSupport

/// Reads the input as a saved mail, and then as the data of a mail's attachment in each transfer encoding.
func checkMail(_ input: [UInt8]) throws {
    for entersSignedParts in [true, false] {
        let whole = try unlessRefused { try blocks(in: input.whole, entersSignedParts: entersSignedParts) }
        let chopped = try unlessRefused { try blocks(in: input.chopped, entersSignedParts: entersSignedParts) }
        try require(whole == chopped, "what a mail holds does not depend on how it is cut into reads")
    }
    try checkSignatures(of: Reading(input.whole, with: nil, readsMail: true))

    // The bare LF keeps the packet from passing for one whose line ends were converted.
    let packet = [0xC6, 0xFF] + (input.count + 4).bigEndianBytes(4) + [4, 0, 0, 0x0A] + input
    let escaped = packet.flatMap { (0x21...0x3C).contains($0) && $0 != 0x2D ? [$0] : "=\r\n=\([$0].hex)".bytes }
    for (encoding, body) in [("base64", Base64.lines(packet).array), ("quoted-printable", escaped)] {
        let attachment = "Content-Transfer-Encoding: \(encoding)\r\n\r\n".bytes + body
        let found = try blocks(in: multipart("mixed", [letterPart, attachment, letterPart]).chopped)
        try require(found == [IntakeSection(packets: packet)], "an attachment comes back as it was, and alone")
    }
}

/// Returns what `visit` hands on. A damaged block is empty.
private func blocks(in source: any Source, entersSignedParts: Bool = true) throws -> [IntakeSection] {
    var found: [IntakeSection] = []
    let reader = InputReader(source)
    reader.readsMail = true
    try reader.visit(
        InputReader.Visitor(entersSignedParts: entersSignedParts) { section, _ in
            found.append(try IntakeSection(section))
        } damage: { error, _ in
            try render(error)
            found.append(IntakeSection(packets: []))
        })
    return found
}

private let letterPart = "Content-Type: text/plain\r\n\r\n".bytes + letter

private func multipart(_ kind: String, _ parts: [[UInt8]]) -> [UInt8] {
    let boundary = kind.prefix(3)
    let header = "From: ann@example.org\r\nContent-Type: multipart/\(kind);\r\n boundary=\"\(boundary)\" (note)\r\n\r\n"
    return header.bytes + parts.flatMap { "--\(boundary)\r\n".bytes + $0 + "\r\n".bytes } + "--\(boundary)--\r\n".bytes
}

/// Mail of each structure that docs/input.md lists. Every signature in it is over `letter`.
func mailSeeds(files _: [[UInt8]]) throws -> [[UInt8]] {
    let sample = try SampleKey.all.get()[0]
    let key = Base64.standard.encode(sample.certificate.packets.encoded)
    let signature = try "\r\n".bytes + armor(letter.signed(.detached, by: [sample.primary]), .signature)
    let signed = multipart("signed; protocol=\"application/pgp-signature\"", [letter, signature])
    let cleartext = try letter.signed(.cleartext, by: [sample.primary])
    let inline = try letter.signed(.inline, by: [sample.primary])
    let quoted = try armor(inline, .message).flatMap { $0 == 0x0A ? "\n> ".bytes : [$0] }
    let printable = cleartext.flatMap { $0 == 0x3D ? "=3D".bytes : $0 == 0x42 ? "=\n=42".bytes : [$0] }
    let parts: [[UInt8]] = [
        signed, "Content-Type: message/rfc822\r\n\r\n".bytes + signed,
        "Content-Transfer-Encoding: base64\r\n\r\n".bytes + Base64.lines(inline).array,
        "Content-Transfer-Encoding: quoted-printable\r\n\r\n".bytes + printable,
        "Content-Type: text/html\r\n\r\n<p>".bytes + cleartext,
        "Content-Type: text/plain; format=flowed\r\n\r\n> ".bytes + quoted + "\n".bytes + cleartext,
        "From: <ann@example.org>\r\nAutocrypt: addr=ann@example.org; keydata=\r\n \(key)\r\n\r\n".bytes,
    ]
    let beside = ["mixed", "alternative"].flatMap { kind in parts.map { multipart(kind, [letterPart, $0]) } }
    let mbox = parts.prefix(4).flatMap { "From ann 10:00\n".bytes + $0 + "\n>From here\n".bytes }
    return parts + beside + [multipart("digest", parts.map { "\r\n".bytes + $0 }), mbox]
}
