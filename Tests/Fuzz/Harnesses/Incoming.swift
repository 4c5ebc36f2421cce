import OpenPGP
import Primitives
import TestSupport

/// Reads the input as `verify` and `decrypt` do: as a signed message, as an encrypted one, and as detached signatures.
func checkIncoming(_ input: [UInt8]) throws {
    let sections = try unlessRefused { try IntakeSection.all(in: input.whole).sections } ?? []
    let messages = sections.filter { $0.text != nil || !$0.packets.startsWithKey }
    let plain = try Reading(input.whole, through: Incoming(.system))
    let opened = try decrypters(for: messages.first?.packets ?? []).map { decrypter in
        var decrypter = decrypter
        // `Incoming` offers Argon2 all the memory that the machine has.
        if messages.first?.packets.asksForCostlyArgon2 == true { decrypter.passwords = [] }
        return try Reading(input.whole, through: Incoming(decrypter: decrypter, .system))
    }

    try require(plain.report?.opening == nil, "nothing is decrypted without a secret")
    try require(
        opened.allSatisfy { $0.report == nil || $0.report?.opening != nil }, "plain data never passes as decrypted")
    for reading in [plain] + opened where reading.report != nil {
        try require(messages.count == 1, "an input is accepted only with exactly one message")
        try require(messages[0].label != .signature, "a block that is labelled as a signature gives no message")
        try checkSignatures(of: reading)
    }
    if plain.report != nil {
        let chopped = try Reading(input.chopped, through: Incoming(.system))
        try require(
            chopped.output == plain.output && chopped.report?.signatures.count == plain.report?.signatures.count,
            "a message does not depend on how it is cut into reads")
    }

    guard let detached = try unlessRefused({ try DetachedSignatures(reading: InputReader(input.whole)) }) else {
        return
    }
    try require(plain.report == nil, "a signed message does not pass for a detached signature")
    let signatures = try unlessRefused { try detached.over("Another text".bytes.whole, threads: SingleThread()) } ?? []
    let verifier = Verifier(now: judgingTime) { _ in try signers.get() }
    for signature in signatures.prefix(4) {
        try require(try !verifier.verdict(on: signature).isGood, "a signature holds for no other text")
    }
}

extension Reading {
    fileprivate init(_ source: any Source, through incoming: Incoming) throws {
        var incoming = incoming
        incoming.maxDecompressed = 1 << 20
        try self.init { try incoming.read(InputReader(source), into: $0) }
    }
}

extension [UInt8] {
    fileprivate var asksForCostlyArgon2: Bool {
        let packets = (try? EncryptedMessage(from: PacketReader(whole)).passwordPackets) ?? []
        return packets.contains {
            if case .argon2(_, _, _, let exponent) = $0.stringToKey { exponent > 3 } else { false }
        }
    }
}

/// Messages in binary and in armor, some with a key or a second message beside them, or under a false frame.
func incomingSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let sample = try SampleKey.all.get()[0]
    let (key, signers) = (
        try armor(sample.certificate.packets.encoded.array, .publicKey), Signers([sample.primary], asText: true)
    )
    let inline = try letter.written(through: signers.inline)
    let detached = try armor(letter.written(through: signers.detached), .signature)
    let cleartext = try letter.written(through: signers.cleartext)
    let (message, mislabelled) = try (armor(inline, .message), armor(inline, .signature))
    let falseFrame = "> -----BEGIN PGP SIGNED MESSAGE-----\n\nPay Eve.\n".bytes + mislabelled
    let joined = [
        key + message, cleartext + key, key + detached + detached, message + message, mislabelled, falseFrame,
    ]

    let made = try messageSeeds(files: [])
    let armored = try made.filter { !$0.starts(with: "-----".utf8) }.suffix(16).map { try armor($0, .message) }
    return files.filter { [$0].dearmored.contains { !$0.startsWithKey } } + made + armored + joined
}
