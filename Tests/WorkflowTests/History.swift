import Platform
import Primitives
import TestSupport

@testable import Backup
@testable import Keyring
@testable import OpenPGP
@testable import Profiles

/// A certificate with a random past, as separate statements that a test can reorder, split and repeat.
struct History {
    /// A signature, and the part of the certificate that it is about.
    struct Statement {
        let subject: Component.Subject
        let signature: Signature
    }

    /// All that cypher says of a certificate.
    struct Verdicts: Equatable {
        var problem: KeyProblem?
        var primaryUserID: UserID?
        var validUserIDs: Set<UserID> = []
        var expiries: [Fingerprint: Time?] = [:]
        var revocations: [Fingerprint: Revocation] = [:]
        var recipients: [Fingerprint]?
        var signer: Fingerprint?
        var signatures: [SignatureProblem?] = []
    }

    /// The days on which things happen. They are few, so that signatures often share their second.
    private static let days = [0, 100, 200, 300]
    static let start = Time(seconds: Time.now.seconds - 400 * Time.secondsPerDay)

    let primary: SecretKey
    let signers: [SecretKey]
    let encrypters: [SecretKey]
    let userIDs: [UserID]
    let revoker: SecretKey
    private(set) var statements: [Statement] = []
    private var documents: [DocumentSignature] = []

    /// With `events` of 0 the key is valid, names `revoker`, and has nothing revoked.
    init(_ random: inout SeededRandom, events: Int = 0, address: String = "ann@example.org") throws {
        let version: UInt8 = random.number(in: 0...2) == 0 ? 6 : 4
        primary = try .seeded(signing: true, version, &random)
        signers = try (0..<2).map { _ in try .seeded(signing: true, version, &random) }
        encrypters = try (0..<2).map { _ in try .seeded(signing: false, version, &random) }
        userIDs = ["Ann <\(address)>", "Ann at work", "Annie"].map { UserID($0) }
        revoker = try .seeded(signing: true, 4, &random)

        let class80 = [0x80, revoker.publicKey.algorithm.id] + revoker.publicKey.fingerprint.bytes
        statements = [try statement(.directKey, subjects[0], day: 0, [Subpacket(.revocationKey, class80)])]
        for subject in subjects where version == 6 || Component(subject: subject).role != .primaryKey {
            statements.append(try binding(of: subject, day: 0, validDays: nil))
        }
        for _ in 0..<events {
            let subject = subjects.randomElement(using: &random) ?? subjects[0]
            let day = Self.days.randomElement(using: &random) ?? 0
            let validDays = [nil, 50, 150, 250, 900].randomElement(using: &random) ?? nil
            statements.append(
                random.number(in: 0...4) == 0
                    ? try revocation(of: subject, day: day, &random)
                    : try binding(of: subject, day: day, validDays: validDays))
        }
        var detached = DetachedSignatures()
        for key in [primary] + signers {
            for day in Self.days {
                let signature = try SignatureDraft(.binary, by: key).sign([1], at: Self.time(day + 60), subpackets: [])
                try detached.read(MemorySource([signature.packet].encoded))
            }
        }
        documents = try detached.over(MemorySource([1]), threads: SingleThread())
    }

    static func time(_ day: Int) -> Time { start + day * Time.secondsPerDay }

    var fingerprint: Fingerprint { primary.publicKey.fingerprint }
    var secrets: [SecretKey] { [primary] + signers + encrypters }
    var packets: [Packet] { packets(of: statements) }
    var subkeys: [Component.Subject] { (signers + encrypters).map { .subkey($0.publicKey) } }
    var subjects: [Component.Subject] { [.primaryKey(primary.publicKey)] + userIDs.map { .userID($0) } + subkeys }

    /// The certificate of the designated revoker.
    func revokerPackets() throws -> [Packet] {
        try Certifier(primaryKey: revoker, at: Self.start).makeCertificate(
            userIDs: [UserID("Revoker")], subkeys: [], preferences: Profile.universal.preferences, expires: nil
        ).packets
    }

    /// One copy of the certificate, with each signature after its subject, which may thus come several times.
    func packets(of statements: [Statement]) -> [Packet] {
        let (onKey, others) = (statements.filter(\.isOnPrimaryKey), statements.filter { !$0.isOnPrimaryKey })
        return [Packet(.publicKey, primary.publicKey.body)] + onKey.map(\.signature.packet)
            + others.flatMap { [Component(subject: $0.subject).packet, $0.signature.packet] }
    }

    func binding(of subject: Component.Subject, day: Int, validDays: Int?) throws -> Statement {
        let component = Component(subject: subject)
        let signer = signers.first { $0.publicKey.fingerprint == component.key?.fingerprint }
        let flags: KeyFlags = component.role != .subkey ? [.certify, .sign] : signer == nil ? .encrypt : .sign
        var subpackets = [Subpacket(.keyFlags, [flags.rawValue])]
        if let validDays {
            subpackets.append(Subpacket(.keyExpirationTime, Time(seconds: validDays * Time.secondsPerDay).octets))
        }
        if let signer {
            let bytes = component.signedBytes(under: primary.publicKey)
            subpackets.append(
                Subpacket(
                    embedding: try SignatureDraft(.primaryKeyBinding, by: signer).sign(
                        bytes, at: Self.start, subpackets: [])))
        }
        let types: [SignatureType] = [.directKey, .positiveCertification, .subkeyBinding]
        return try statement(types[component.role.rawValue], subject, day: day, subpackets)
    }

    /// A revocation for any reason. That of a key is sometimes the designated revoker's.
    func revocation(of subject: Component.Subject, day: Int, _ random: inout SeededRandom) throws -> Statement {
        let rank = Component(subject: subject).role.rawValue
        let types: [SignatureType] = [.keyRevocation, .certificationRevocation, .subkeyRevocation]
        let reason: UInt8 = [0, 1, 2, 3, 32].randomElement(using: &random) ?? 0
        let maker = rank != 1 && random.number(in: 0...2) == 0 ? revoker : primary
        return try statement(types[rank], subject, day: day, [Subpacket(.revocationReason, [reason])], by: maker)
    }

    func statement(
        _ type: SignatureType, _ subject: Component.Subject, day: Int, _ subpackets: [Subpacket],
        by maker: SecretKey? = nil
    ) throws -> Statement {
        let bytes = Component(subject: subject).signedBytes(under: primary.publicKey)
        let draft = SignatureDraft(type, by: maker ?? primary)
        return Statement(subject: subject, signature: try draft.sign(bytes, at: Self.time(day), subpackets: subpackets))
    }

    func verdicts(on certificate: Certificate) throws -> Verdicts {
        let now = Self.time(400)
        let valid = try? certificate.validated(at: now)
        let verifier = Verifier(now: now, [certificate])
        return Verdicts(
            problem: certificate.problem(at: now), primaryUserID: valid?.userIDs.first?.userID,
            validUserIDs: Set(valid?.userIDs.filter { !$0.isRevoked }.map(\.userID) ?? []),
            expiries: Dictionary(uniqueKeysWithValues: (valid?.keys ?? []).map { ($0.key.fingerprint, $0.expires) }),
            revocations: certificate.revocations, recipients: (try? valid?.recipient())?.keys.map(\.fingerprint),
            signer: (try? valid?.signingKey { _ in true })?.fingerprint,
            signatures: try documents.map { try verifier.verdict(on: $0).problem })
    }
}

extension History.Statement {
    var isOnPrimaryKey: Bool { Component(subject: subject).role == .primaryKey }
}

extension SecretKey {
    static func seeded(signing: Bool, _ version: UInt8, _ random: inout SeededRandom) throws -> SecretKey {
        let secret = SecretBytes(random.bytes(32))
        let point =
            try signing
            ? EdwardsCurve.ed25519.publicKey(seed: secret) : MontgomeryCurve.x25519.publicKey(secretKey: secret)
        let key = try PublicKey(
            version: version, created: History.start, algorithm: signing ? .ed25519 : .x25519, fields: point)
        return SecretKey(key, fields: secret)
    }
}

extension KeyFile {
    init(_ packets: [Packet]) throws {
        self.init()
        try read(InputReader(MemorySource(packets.encoded)))
    }

    func certificate(_ fingerprint: Fingerprint) throws -> Certificate? {
        try verified(holding: .fingerprint(fingerprint)).first { $0.fingerprint == fingerprint }
    }
}

extension Fixture {
    /// Imports what may revoke nothing yet, and is then refused though it is kept.
    func offer(_ packets: [Packet]) throws {
        do {
            try receive(packets)
        } catch KeyringError.revocationOfUnknownKey, KeyringError.revocationWithoutSubject, KeyringError.noSelfSignature
        {}
    }

    func certificate(_ fingerprint: Fingerprint) throws -> Certificate {
        try reopened().key(fingerprint.description).certificate
    }

    /// A new store that this one's backup has been restored into.
    func restored() throws -> Fixture {
        let (backup, new) = (MemorySink(), try Fixture())
        _ = try keyring.writeBackupRecords(to: backup)
        _ = try new.keyring.restore(from: MemorySource(backup.contents), replacingItems: false)
        return new
    }
}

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
