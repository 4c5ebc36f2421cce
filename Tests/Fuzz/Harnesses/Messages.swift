import OpenPGP
import Platform
import Primitives
import TestSupport

/// The only text that the sample keys sign in a seed.
let letter = "Dear Bob,\n- noon it is.\nFrom Ann".bytes

/// Reads the input as a message with each kind of secret, as the contents of one, and as signatures.
func checkMessage(_ input: [UInt8]) throws {
    let plain = try Reading(input.whole, with: nil)
    try checkSignatures(of: plain)
    try checkInsideEncryption(input, readPlain: plain)
    for decrypter in try decrypters(for: input) { try checkSignatures(of: Reading(input.whole, with: decrypter)) }

    let detached = try unlessRefused { try verdicts(on: input, over: "Another text".bytes, by: signers.get()) } ?? []
    try require(!detached.contains(where: \.isGood), "a signature holds for no other text")
    if input.starts(with: "-----".utf8) { try checkSignatures(of: Reading(cleartext: input)) }
}

private func checkInsideEncryption(_ contents: [UInt8], readPlain plain: Reading) throws {
    let container = Container.allCases[contents.count % Container.allCases.count]
    let message = try container.packet(around: contents)
    let sealed = try Reading(message.chopped, with: .withSessionKey)
    if plain.report != nil, sealed.refusal != .overLimit(.nesting) {
        try require(sealed.report != nil && sealed.output == plain.output, "encryption does not change a message")
    }
    guard sealed.report != nil else { return }

    // Any byte but those of the packet's header and version.
    let position = 7 + contents.reduce(0) { $0 + Int($1) } % (message.count - 7)
    let changed = try Reading(message.flipped(at: position).whole, with: .withSessionKey)
    try require(changed.report == nil, "a changed ciphertext is refused")
    try require(sealed.output.starts(with: changed.output), "only authentic plaintext is released")
    try require(container != .seipdV1 || changed.output.isEmpty, "version 1 SEIPD releases nothing before its end")
}

func checkSignatures(of reading: Reading) throws {
    guard let report = reading.report else { return }
    let verifier = Verifier(now: judgingTime) { _ in try signers.get() }
    let samples = try SampleKey.all.get().map(\.certificate.fingerprint)
    for signature in report.signatures.prefix(4) {
        let verdict = try verifier.verdict(on: signature, opening: report.opening)
        try render(verdict.problem)
        guard verdict.isGood, let signer = verdict.signer, samples.contains(signer.certificate.fingerprint) else {
            continue
        }
        // A text signature does not cover the kind of line end.
        try require(reading.output.filter { $0 != 0x0D } == letter, "a good signature is over the text that was signed")
    }
}

/// None unless the input starts as an encrypted message. A session key goes alone, since it would always be chosen.
func decrypters(for input: [UInt8]) throws -> [Decrypter] {
    guard let message = try unlessRefused({ try EncryptedMessage(from: PacketReader(input.whole)) }) else { return [] }
    var decrypter = Decrypter()
    // A hidden recipient costs a try of every key.
    if message.recipientPackets.count <= 4 {
        let secrets = try SampleKey.all.get().map(\.subkey) + SampleKey.fixtureSecrets.get()
        decrypter.keys = { _ in secrets.map { key in .init(key.publicKey, of: key.publicKey.fingerprint) { key } } }
    }
    if !message.passwordPackets.isEmpty, message.passwordPackets.allSatisfy(\.stringToKey.isCheap) {
        decrypter.passwords = [samplePassword]
    }
    return [decrypter, .withSessionKey]
}

let signers = Result {
    let fixtures = try Path.fixtures.sampleFiles(endingIn: ".cert").dearmored.flatMap(ParsedCertificate.all)
    return try SampleKey.all.get().map(\.certificate) + fixtures.map { try $0.verified() }
}

/// A message that was read as a command reads it.
struct Reading {
    /// What was released, also before an error.
    let output: [UInt8]
    /// Nil if the message was refused.
    let report: (signatures: [DocumentSignature], opening: Decrypter.Opening?)?
    private(set) var refusal: OpenPGPError?

    init(_ source: any Source, with decrypter: Decrypter?) throws {
        try self.init { output in
            let reader = MessageReader(into: output, .scarce)
            reader.decrypter = decrypter
            reader.maxDecompressed = 1 << 20
            let report = try reader.read(source)
            return (report.signatures, report.opening)
        }
    }

    init(cleartext: [UInt8]) throws {
        try self.init { output in
            guard case .cleartext(let reader) = try InputReader(cleartext.whole).next() else { return ([], nil) }
            return (try reader.read(into: output, .scarce), nil)
        }
    }

    init(_ read: (Quarantine) throws -> ([DocumentSignature], Decrypter.Opening?)) throws {
        let sink = MemorySink()
        let quarantine = Quarantine(sink, isProvisional: false, .scarce)
        let outcome = Result { try read(quarantine) }
        report = try unlessRefused { try outcome.get() }
        if case .failure(let error) = outcome { refusal = error as? OpenPGPError } else { try quarantine.finish() }
        output = sink.contents.array
    }
}

/// Judges detached signatures.
func verdicts(on signatures: [UInt8], over document: [UInt8], by certificates: [Certificate]) throws -> [Verdict] {
    var detached = DetachedSignatures()
    try detached.read(signatures.whole)
    let verifier = Verifier(now: judgingTime) { _ in certificates }
    return try detached.over(document.whole, threads: SingleThread()).prefix(4).map { try verifier.verdict(on: $0) }
}

extension Decrypter {
    fileprivate static var withSessionKey: Decrypter {
        var decrypter = Decrypter()
        decrypter.sessionKeys = [Container.sessionKey]
        return decrypter
    }
}

extension Signers {
    init(_ keys: [SecretKey], asText isText: Bool) {
        self.init(keys, asText: isText, at: sampleTime, threads: SingleThread())
    }
}

func messageSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let samples = try SampleKey.all.get()
    let signed = try samples.flatMap { sample in
        let (binary, text) = (Signers([sample.primary], asText: false), Signers([sample.primary], asText: true))
        return try [binary.inline, text.inline, text.detached, text.cleartext].map { try letter.written(through: $0) }
    }
    let literal = try letter.written(through: Signers([], asText: false).inline)
    let compressed = (compressedBodies.map(hex) + [[0] + signed[0]]).map { [Packet(.compressedData, $0)].encoded.array }

    let recipients = samples.compactMap { try? $0.certificate.validated(at: sampleTime).recipient() }
    let passwords: [Encrypter.Passwords] = [
        .init([samplePassword], cost: .cheapIterated, preferences: .version1),
        .init([samplePassword], cost: .cheapArgon2, preferences: .version2),
    ]
    let encrypters =
        try recipients.map { try Encrypter(to: [$0], passwords: nil, .scarce) }
        + passwords.map { try Encrypter(to: [], passwords: $0, .scarce) }
    let encrypted = try encrypters.map { encrypter in
        try letter.written { try encrypter.message(signedBy: Signers([samples[0].primary], asText: false), to: $0) }
    }
    for message in encrypted {
        let readings = try decrypters(for: message).map { try Reading(message.whole, with: $0) }
        try require(readings.contains { $0.output == letter }, "the harness can open its encrypted seeds")
    }
    // Nothing here encrypts to ElGamal, so this session key packet holds two numbers of no meaning.
    let elGamal = [Packet(.publicKeyEncryptedSessionKey, hex("03 0000000000000000 10") + mpi([5]) + mpi([7]))]
    let sealed = try Container.allCases.map { try $0.packet(around: literal) }
    let combined = [literal, signed[2] + literal, elGamal.encoded.array + sealed[0]]
    return files.dearmored.filter { !$0.startsWithKey } + signed + compressed + encrypted + sealed + combined
}

/// One short Literal Data packet under ZIP, ZLIB and BZip2.
private let compressedBodies = [
    "013bad97c4000219f93a0ac46000",
    "02789c3bad97c4000219f93a0ac460002eeb0cba",
    """
    03425a6831314159265359a0aa35d0000017d1046000400510408008200031064c40549032768e22
    d197eb8622be2ee48a70a12141546ba0
    """,
]
