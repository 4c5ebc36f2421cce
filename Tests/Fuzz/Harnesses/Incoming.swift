import OpenPGP
import Primitives
import TestSupport

/// Reads the input as `verify` and `decrypt` do: as a signed message, as an encrypted one, and as detached signatures.
func checkIncoming(_ input: [UInt8]) throws {
    let sections = try unlessRefused { try IntakeSection.all(in: input.whole).sections } ?? []
    let messages = sections.filter { $0.text != nil || !$0.packets.startsWithKey }
    let plain = try Reading(input.whole, with: nil)
    let opened = try decrypters(for: messages.first?.packets ?? []).map { try Reading(input.whole, with: $0) }

    try require(plain.report?.decryption == nil, "nothing is decrypted without a secret")
    try require(
        opened.allSatisfy { $0.report == nil || $0.report?.decryption != nil }, "plain data never passes as decrypted")
    for reading in [plain] + opened where reading.report != nil {
        try checkSignatures(of: reading)
        guard !input.hasQuoting else { continue }
        try require(messages.count == 1, "an input is accepted only with exactly one message")
        try require(messages[0].label != .signature, "a block that is labelled as a signature gives no message")
    }
    if plain.report != nil {
        let chopped = try Reading(input.chopped, with: nil)
        try require(
            chopped.output == plain.output && chopped.report?.verdicts.count == plain.report?.verdicts.count,
            "a message does not depend on how it is cut into reads")
    }

    guard let found = try unlessRefused({ try verdicts(on: input, over: "Another text".bytes, by: signers.get()) })
    else { return }
    try require(plain.report == nil, "a signed message does not pass for a detached signature")
    try require(!found.contains(where: \.isGood), "a signature holds for no other text")

}

extension [UInt8] {
    /// Whether a block stands behind the marks of a reply, and so may give way to another.
    fileprivate var hasQuoting: Bool {
        var isQuoted = false
        let note: (Any, Origin) -> Void = { isQuoted = isQuoted || $1.distance > 0 }
        try? InputReader(whole).visit(InputReader.Visitor(section: note, damage: note))
        return isQuoted
    }
}

/// Messages in binary and in armor, some with a key or a second message beside them, or under a false frame.
func incomingSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let sample = try SampleKey.all.get()[0]
    let key = try armor(sample.certificate.packets.encoded.array, .publicKey)
    let inline = try letter.signed(.inline, by: [sample.primary])
    let detached = try armor(letter.signed(.detached, by: [sample.primary]), .signature)
    let cleartext = try letter.signed(.cleartext, by: [sample.primary])
    let (message, mislabelled) = try (armor(inline, .message), armor(inline, .signature))
    let falseFrame = "> -----BEGIN PGP SIGNED MESSAGE-----\n\nPay Eve.\n".bytes + mislabelled
    let joined = [
        key + message, cleartext + key, key + detached + detached, message + message, mislabelled, falseFrame,
    ]

    let made = try messageSeeds(files: [])
    let armored = try made.filter { !$0.starts(with: "-----".utf8) }.suffix(16).map { try armor($0, .message) }
    return files.filter { [$0].dearmored.contains { !$0.startsWithKey } } + made + armored + joined
}
