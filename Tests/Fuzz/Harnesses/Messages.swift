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

}

private func checkInsideEncryption(_ contents: [UInt8], readPlain plain: Reading) throws {
    let container = Container.allCases[contents.count % Container.allCases.count]
    let message = try container.packet(around: contents)
    let sealed = try Reading(message.chopped, with: .withSessionKey)
    // Only outside encryption may a message be armored or stand beside a key.
    let isBare = (try? IntakeSection.all(in: contents.whole).sections.map(\.packets)) == [contents]
    if plain.report != nil, isBare, sealed.refusal != .overLimit(.nesting) {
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

    let samples = try SampleKey.all.get().map(\.certificate.fingerprint)
    for verdict in report.verdicts {
        try render(verdict.problem)
        guard verdict.isGood, let signer = verdict.signer, samples.contains(signer.certificate.fingerprint) else {
            continue
        }
        // A text signature does not cover the kind of line end.
        try require(reading.output.filter { $0 != 0x0D } == letter, "a good signature is over the text that was signed")
    }
}

/// None unless the input starts as an encrypted message. A session key goes alone, since it would always be chosen.
func decrypters(for input: [UInt8]) throws -> [DecryptionKeys] {
    guard let message = try unlessRefused({ try EncryptedMessage(from: PacketReader(input.whole)) }) else { return [] }
    var decrypter = DecryptionKeys()
    // A hidden recipient costs a try of every key.
    if message.recipientPackets.count <= 4 {
        let secrets = try SampleKey.all.get().map(\.subkey) + SampleKey.fixtureSecrets.get()
        decrypter.keys = { _ in secrets.map { ($0, $0.publicKey.fingerprint) } }
    }
    if !message.passwordPackets.isEmpty, message.passwordPackets.allSatisfy(\.stringToKey.isCheap) {
        decrypter.passwords = [Password(typed: samplePassword)]
    }
    return [decrypter, .withSessionKey]
}

let signers = Result {
    let fixtures = try Path.fixtures.sampleFiles(endingIn: ".cert").dearmored.flatMap(ParsedCertificate.all)
    return try SampleKey.all.get().map(\.certificate) + fixtures.map { try $0.verified() }
}

/// A message that was read as a command reads it.
struct Reading {
    /// What was written, also before an error.
    let output: [UInt8]
    /// Nil if the message was refused.
    let report: MessageReport?
    private(set) var refusal: OpenPGPError?

    init(_ source: any Source, with keys: DecryptionKeys?, readsMail: Bool = false) throws {
        let (input, stream, options) = (InputReader(source), Stream(), ReadingOptions(maxDecompressed: 1 << 20))
        input.readsMail = readsMail
        let policy = SignaturePolicy(signers: FewSigners(try signers.get()), requiresValidSignature: false)
        let outcome = Result {
            guard let keys else {
                return try Message.verify(input, to: stream, policy: policy, options: options, .scarce)
            }
            return try Message.decrypt(input, to: stream, keys: keys, policy: policy, options: options, .scarce)
        }
        report = try unlessRefused { try outcome.get() }
        if case .failure(let error) = outcome { refusal = error as? OpenPGPError }
        try require(stream.isReleased == (report != nil), "an output is released only for a message that was accepted")
        output = stream.written
    }

    private final class Stream: PlaintextOutput {
        let isProvisional = false
        var written: [UInt8] = []
        var isReleased = false

        func write(_ block: Block) { written += block }
        func release(after _: PassedChecks) { isReleased = true }
    }
}

/// Offers certificates for the first four signatures only, since verifying is slow.
private final class FewSigners: CertificateProvider {
    private let all: [Certificate]
    private var asked = 0

    init(_ all: [Certificate]) { self.all = all }

    func certificates(holding _: KeyHandle?, signedAt _: Time, now _: Time) -> [Certificate] {
        asked += 1
        return asked <= 4 ? all : []
    }

    func hardRevocation(of _: PublicKey) -> Revocation? { nil }
}

/// Judges detached signatures.
func verdicts(on signatures: [UInt8], over document: [UInt8], by certificates: [Certificate]) throws -> [Verdict] {
    let detached = try DetachedSignatures(reading: InputReader(signatures.whole))
    let policy = SignaturePolicy(signers: FewSigners(certificates), requiresValidSignature: false)
    return try Message.verify(document.whole, against: detached, policy: policy, .scarce).verdicts

}

extension DecryptionKeys {
    fileprivate static var withSessionKey: DecryptionKeys {
        var decrypter = DecryptionKeys()
        decrypter.sessionKeys = [Container.sessionKey]
        return decrypter
    }
}

extension [UInt8] {
    func signed(_ form: SignatureForm, by keys: [SecretKey], as format: DataFormat = .text) throws -> [UInt8] {
        let output = MemorySink()
        try Message.sign(whole, to: output, in: form, with: keys, as: format, armor: false, .atSampleTime)
        return output.contents.array
    }

    func encrypted(for recipients: [Recipient], passwords: EncryptionPasswords? = nil, signedBy keys: [SecretKey] = [])
        throws -> [UInt8]
    {
        let output = MemorySink()
        try Message.encrypt(
            whole, to: output, for: recipients, passwords: passwords, signedBy: keys, armor: false, .atSampleTime)
        return output.contents.array
    }
}

extension Resources {
    fileprivate static var atSampleTime: Resources {
        var resources = scarce
        resources.clock = TestClock(sampleTime)
        return resources
    }
}

func messageSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let samples = try SampleKey.all.get()
    let signed = try samples.flatMap { sample in
        try [letter.signed(.inline, by: [sample.primary], as: .binary)]
            + [.inline, .detached, .cleartext].map { try letter.signed($0, by: [sample.primary]) }
    }
    let literal = try letter.signed(.inline, by: [], as: .binary)
    let compressed = (compressedBodies.map(hex) + [[0] + signed[0]]).map { [Packet(.compressedData, $0)].encoded.array }

    let recipients = samples.compactMap { try? $0.certificate.validated(at: sampleTime).recipient() }
    let passwords: [EncryptionPasswords] = [
        .init([samplePassword], cost: .cheapIterated, preferences: .version1),
        .init([samplePassword], cost: .cheapArgon2, preferences: .version2),
    ]
    let encrypted =
        try recipients.map { try letter.encrypted(for: [$0], signedBy: [samples[0].primary]) }
        + passwords.map { try letter.encrypted(for: [], passwords: $0, signedBy: [samples[0].primary]) }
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
