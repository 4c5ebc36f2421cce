import OpenPGP
import Primitives
import TestSupport

/// Reads the input as the file of `import`, `encrypt -R`, `--signer-file` and the stateless commands.
func checkKeyFile(_ input: [UInt8]) throws {
    guard let file = try KeyFile(reading: [input]) else { return }
    let certificates = try file.verified(holding: nil)
    try SampleRevocations.shared.get().checkNothingIsForged(in: certificates)
    try checkNoRevocationIsLost(from: input, in: certificates)

    // Each of these verifies the file again, so the input's length chooses one.
    switch input.count % 4 {
    case 0: try checkOrderDoesNotMatter(of: input, in: file, certificates)
    case 1: try checkNobodyIsLeftOut(of: file, certificates)
    case 2: try checkSecretsTravel(in: file)
    default: for certificate in certificates.prefix(2) { try checkExport(of: certificate, from: file) }
    }
}

/// Finds the genuine revocations among the input's packets without the keyring reader.
private func checkNoRevocationIsLost(from input: [UInt8], in certificates: [Certificate]) throws {
    let genuine = try SampleRevocations.shared.get().all
    let seen = [input].dearmored.flatMap { section -> [Packet] in
        let packets = section.leadingPackets
        let startsWithRevocation = genuine.contains { $0.packet.identity == packets.first?.identity }
        return section.startsWithKey || startsWithRevocation ? packets : []
    }
    // A salted signature differs from run to run, so it is known only by verifying it.
    let signatures = seen.filter { $0.type == .signature }.compactMap { try? Signature($0.body) }
    for certificate in certificates where certificate.revocation == nil {
        try require(
            signatures.allSatisfy { certificate.adding(revocation: $0) == nil }, "a key's own revocation is never lost")
    }
    for revocation in genuine where seen.contains(where: { $0.identity == revocation.packet.identity }) {
        guard let certificate = certificates.first(where: { $0.fingerprint == revocation.certificate }),
            certificate.keys.contains(where: { $0.fingerprint == revocation.subject })
        else { continue }
        let isDesignated =
            certificate.designatedRevokers.contains(revocation.maker)
            && certificates.contains { $0.fingerprint == revocation.maker }
        guard revocation.maker == revocation.certificate || isDesignated else { continue }
        try require(certificate.revocations[revocation.subject] != nil, "a revocation counts wherever it stands")
    }
}

private func checkOrderDoesNotMatter(of input: [UInt8], in file: KeyFile, _ certificates: [Certificate]) throws {
    guard file.skipped.isEmpty else { return }
    let parts = [input].dearmored.flatMap { section in
        section.leadingPackets.reduce(into: [[Packet]]()) { parts, packet in
            if parts.isEmpty || packet.type == .publicKey || packet.type == .secretKey { parts.append([]) }
            parts[parts.count - 1].append(packet)
        }
    }
    guard let reversed = try KeyFile(reading: parts.reversed().map(\.encoded.array)) else { return }
    try require(
        try Trust.of(reversed.verified(holding: nil)) == Trust.of(certificates),
        "neither the order of copies nor their split into inputs matters")
}

private func checkNobodyIsLeftOut(of file: KeyFile, _ certificates: [Certificate]) throws {
    guard let recipients = try unlessRefused(file.recipientCertificates) else { return }
    try require(
        Set(recipients.map(\.fingerprint)) == Set(file.certificates.map(\.fingerprint)), "no recipient is left out")
    try require(Trust.of(recipients) == Trust.of(certificates), "a recipient is judged as a signer is")
}

private func checkSecretsTravel(in file: KeyFile) throws {
    for key in try unlessRefused(file.transferableKeys)?.prefix(2) ?? [] {
        guard let packets = try unlessRefused(key.packets) else { continue }
        let again = try KeyFile(reading: [packets.encoded.array])
        try require(
            try again?.wholeCertificates().map(\.fingerprint) == [key.certificate.fingerprint],
            "a secret key is written as one key")
        func secrets(in file: KeyFile?) -> Set<Fingerprint> {
            let copies = file?.certificates.filter { $0.fingerprint == key.certificate.fingerprint } ?? []
            return Set(copies.flatMap(\.secrets).filter { !$0.isStub }.map(\.publicKey.fingerprint))
        }
        try require(secrets(in: again) == secrets(in: file), "a secret key keeps its secrets")
    }
}

private func checkExport(of certificate: Certificate, from file: KeyFile) throws {
    let holders = try file.verified(holding: .keyID(certificate.fingerprint.keyID))
    try require(
        Trust.of(holders)[certificate.fingerprint] == Trust(certificate), "a key ID finds the whole certificate")
    _ = certificate.partReadByGnuPG
    try checkComesBack(certificate, in: KeyFile(reading: [certificate.portablePackets(at: judgingTime).encoded.array]))
}

/// Throws unless `written` has the certificate with the same standing, once the revokers' keys are put beside it.
func checkComesBack(_ certificate: Certificate, in written: KeyFile?) throws {
    guard var file = written, file.skipped.isEmpty else { return try require(false, "what is written can be read") }
    if !certificate.designatedRevocations.isEmpty {
        try file.read(InputReader(SampleRevocations.shared.get().revoker.encoded.array.whole))
    }
    let read = try file.verified(holding: .fingerprint(certificate.fingerprint))
    let (before, after) = (Trust(certificate), Trust.of(read)[certificate.fingerprint])
    // A revoker's revocation that had no key beside it may have come to count.
    guard certificate.uncheckedRevocations.isEmpty || certificate.designatedRevocations.isEmpty else { return }
    try require(after == before, "a certificate that is written keeps its revocations, expiry and recipients")
}

/// What commands decide by.
private struct Trust: Equatable {
    let revocations: [Fingerprint: Revocation]
    let revokers: Set<Fingerprint>
    let expires: Time?
    let userIDs: Set<[UInt8]>
    let recipients: [Fingerprint]

    init(_ certificate: Certificate) {
        let valid = try? certificate.validated(at: judgingTime)
        revocations = certificate.revocations
        revokers = Set(certificate.designatedRevokers)
        expires = valid?.primaryKey.expires
        userIDs = Set(valid?.userIDs.filter { !$0.isRevoked }.map(\.userID.bytes) ?? [])
        recipients = (try? valid?.recipient().keys.map(\.fingerprint)) ?? []
    }

    static func of(_ certificates: [Certificate]) -> [Fingerprint: Trust] {
        certificates.reduce(into: [:]) { $0[$1.fingerprint] = Trust($1) }
    }
}

extension KeyFile {
    /// Nil if one of the inputs is refused.
    fileprivate init?(reading inputs: [[UInt8]]) throws {
        self.init()
        for input in inputs {
            guard try unlessRefused({ try read(InputReader(input.whole)) }) != nil else { return nil }
        }
        for skip in skipped { _ = try unlessRefused { () throws -> Bool? in throw skip.error } }
    }
}

extension [UInt8] {
    /// The packets up to the first that cannot be read.
    fileprivate var leadingPackets: [Packet] {
        let reader = PacketReader(whole)
        var packets: [Packet] = []
        while (try? reader.peekSignificant()) != nil, let packet = try? reader.takeWhole() { packets.append(packet) }
        return packets
    }
}

/// Certificates with revocations before them, inside them, after them and after another key.
func revokedKeySeeds() throws -> [[Packet]] {
    let (samples, made) = try (SampleKey.all.get(), SampleRevocations.shared.get())
    let (owner, revoker, designated) = (made.owner, made.revoker, made.designated.map(\.packet))
    let own = samples.enumerated().flatMap { number, sample -> [[Packet]] in
        let (packets, other) = (sample.certificate.packets, samples[number == 4 ? 0 : 4].certificate.packets)
        let revocations = made.own.filter { $0.certificate == sample.certificate.fingerprint }.map(\.packet)
        return [revocations + packets, [packets, other, revocations].flatMap { $0 }, packets + revocations.suffix(1)]
    }
    let placed: [Packet] = [owner[0], designated[0]] + owner.dropFirst()
    let joined: [[[Packet]]] = [
        [owner], [placed], [placed, revoker], [revoker, owner, [designated[1]]], [designated, owner, revoker],
        [owner, revoker, [designated[1]]],
        [owner, revoker, designated], [samples[0].certificate.packets, designated, revoker, Array(owner.prefix(2))],
        [revoker, [made.unauthorized], owner], [samples[0].certificate.packets, revoker, designated],
    ]
    return own + joined.map { $0.flatMap { $0 } }
}

func keyFileSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let made = try SampleRevocations.shared.get()
    let secret = try SampleKey.all.get().map { sample in
        try sample.certificate.secretPackets(
            [sample.primary, sample.subkey], password: nil, cost: .cheapIterated, .scarce)
    }
    let blocks = try [made.owner, made.designated.map(\.packet), made.revoker].flatMap {
        try armor($0.encoded.array, .publicKey)
    }
    let binary = try (revokedKeySeeds() + secret + [secret[0] + made.owner]).map(\.encoded.array)
    // Each length chooses another check, and a Padding packet changes nothing else.
    let padded = (0..<4).flatMap { count in
        binary.map { $0 + [Packet(.padding, [UInt8](repeating: 0, count: count))].encoded.array }
    }
    return files.filter { [$0].dearmored.contains(where: \.startsWithKey) } + padded + [blocks]
}
