import Platform
import Primitives
import TestSupport

@testable import OpenPGP

/// Day `number` of the tests' calendar, which starts in 2024.
func day(_ number: Int) -> Time { Time(seconds: 1_704_067_200 + number * Time.secondsPerDay) }

extension Resources {
    static let inline = Resources(on: SingleThread())
    static let threaded = Resources(on: SystemThreads())

    init(on threads: any Threads, memory: Int = 1 << 30) {
        self.init(threads: threads, clock: TestClock(.now), makeSpool: { MemorySink() }, availableMemory: { memory })
    }
}

extension PasswordCost {
    static let cheapIterated = PasswordCost.iterated(codedCount: 0)
    static let cheapArgon2 = PasswordCost.argon2(passes: 1, lanes: 1, memoryExponent: 3)
}

extension Preferences {
    static let version1 = Preferences(ciphers: [.aes256], ciphersuites: nil)
    static let version2 = Preferences(ciphers: [.aes256], ciphersuites: [Ciphersuite(.aes256, .ocb)])
}

extension Packet {
    var bytes: [UInt8] { [self].encoded.array }

    static func literal(_ data: [UInt8], format: String = "b") -> Packet {
        Packet(.literalData, format.bytes + [0, 0, 0, 0, 0] + data)
    }

    static func all(in bytes: [UInt8]) throws -> [Packet] {
        let reader = PacketReader(MemorySource(bytes))
        var packets: [Packet] = []
        while try reader.peek() != nil { packets.append(try reader.takeWhole()) }
        return packets
    }
}

extension KeyringReader {
    static func entries(in bytes: [UInt8]) throws -> [Entry] {
        let reader = KeyringReader(MemorySource(bytes))
        var entries: [Entry] = []
        while let entry = try reader.next() { entries.append(entry) }
        return entries
    }
}

extension ParsedCertificate {
    /// The first certificate of `packets`.
    init(_ packets: [Packet]) throws {
        switch try KeyringReader(MemorySource(packets.encoded)).next() {
        case .certificate(let parsed): self = parsed
        case .unreadable(_, let error): throw error
        case .revocation, nil: throw OpenPGPError.truncated
        }
    }
}

/// What `input` becomes in the sink that `stage` puts before an output.
func written(_ input: [UInt8], pieces: Int = 100_000, through stage: (any Sink) throws -> any Sink) throws -> [UInt8] {
    let output = MemorySink()
    let sink = try stage(output)
    try ChoppedSource(input, largest: pieces).copy(to: sink)
    try sink.finish()
    return output.contents.array
}

/// A message that was read as a command reads it: the output is released only if there was no error.
struct Reading {
    let output: [UInt8]
    let outcome: Result<MessageReader.Report, any Error>

    init(
        _ message: [UInt8], with decrypter: DecryptionKeys? = nil, pieces: Int = 100_000,
        resources: Resources = .inline,
        configure: (MessageReader) -> Void = { _ in }
    ) {
        let sink = MemorySink()
        let quarantine = Quarantine(sink, isProvisional: false, resources)
        let reader = MessageReader(into: quarantine, resources)
        reader.keys = decrypter
        configure(reader)
        outcome = Result {
            let report = try reader.read(ChoppedSource(message, largest: pieces))
            try quarantine.finish()
            return report
        }
        output = sink.contents.array
    }

    var error: OpenPGPError? { if case .failure(let error) = outcome { error as? OpenPGPError } else { nil } }

    func plaintext() throws -> [UInt8] { try outcome.map { _ in output }.get() }

    func problems(against certificates: [Certificate], now: Time = day(100)) throws -> [SignatureProblem?] {
        let report = try outcome.get()
        let verifier = Verifier(now: now, certificates)
        return try report.signatures.map { try verifier.verdict(on: $0, decryption: report.decryption).problem }
    }
}

extension DecryptionKeys {
    init(password: String) {
        self.init()
        passwords = [Password(typed: password.secret)]
    }

    init(_ secrets: [SecretKey], of owner: Fingerprint) {
        self.init()
        keys = { _ in secrets.map { ($0, owner) } }
    }
}

extension Encrypter {
    init(password: String, preferences: Preferences, cost: PasswordCost = .cheapIterated) throws {
        try self.init(
            to: [], passwords: EncryptionPasswords([password.secret], cost: cost, preferences: preferences), .inline)
    }

    func encrypt(_ data: [UInt8], signedBy keys: [SecretKey] = [], threads: any Threads = SingleThread()) throws
        -> [UInt8]
    {
        try written(data) {
            try message(signedBy: Signers(keys: keys, time: day(10), threads: threads), to: $0)
        }
    }
}

extension Packet {
    static func compressed(_ packets: [UInt8]) -> Packet {
        // Deflate's stored blocks (RFC 1951, 3.2.4), and an empty last one.
        let blocks = stride(from: 0, to: packets.count, by: 0xFFFF).flatMap { start -> [UInt8] in
            let part = Array(packets[start...].prefix(0xFFFF))
            let length = Array(part.count.bigEndianBytes(2).reversed())
            return [0] + length + length.map { ~$0 } + part
        }
        return Packet(.compressedData, [1] + blocks + [1, 0, 0, 0xFF, 0xFF])
    }

    /// A version 4 password packet whose derived key is the session key.
    static func password(_ stringToKey: StringToKey, cipher: SymmetricAlgorithm = .aes128) -> Packet {
        Packet(.symmetricKeyEncryptedSessionKey, [4, cipher.id] + stringToKey.bytes)
    }
}

extension SessionKey {
    static func random(_ cipher: SymmetricAlgorithm = .aes128) throws -> SessionKey {
        SessionKey(cipher: cipher, key: Random.secret(try cipher.primitive().keySize))
    }

    var decrypter: DecryptionKeys {
        var decrypter = DecryptionKeys()
        decrypter.sessionKeys = [self]
        return decrypter
    }

    /// Version 1 SEIPD around any `contents`, or with a `mode` version 2 in chunks of 64 bytes.
    func container(_ contents: [UInt8], mode: AEADAlgorithm? = nil) throws -> [UInt8] {
        let cipher = cipher ?? .aes128
        return try written(contents) { output in
            guard let mode else {
                return try SEIPDv1.encrypting(cipher.primitive(), key: key, to: output, threads: SingleThread())
            }
            let header = ChunkCipher.Header(
                type: .integrityProtectedData, suite: Ciphersuite(cipher, mode), sizeOctet: 0,
                randomField: Random.bytes(32))
            return ChunkEncrypter(try ChunkCipher(header, sessionKey: key), to: output, threads: SingleThread())
        }
    }
}

func repeated(_ bytes: [UInt8], _ count: Int) -> [UInt8] { Array(repeatElement(bytes, count: count).joined()) }

extension Verifier {
    init(now: Time, _ certificates: [Certificate]) {
        self.init(
            policy: SignaturePolicy(signers: GivenSigners(all: certificates), requiresValidSignature: false), now: now)
    }
}

struct GivenSigners: CertificateProvider {
    let all: [Certificate]

    func certificates(holding _: KeyHandle?, signedAt _: Time, now _: Time) -> [Certificate] { all }
    func hardRevocation(of _: PublicKey) -> Revocation? { nil }
}
