import OpenPGP
import Primitives
import TestSupport

/// Reads the input as a keyring, and does with its first certificates all that the commands do.
func checkCertificates(_ input: [UInt8]) throws {
    let parsed = Array(try ParsedCertificate.all(in: input).prefix(2))
    let verified = try parsed.compactMap { parsed in try unlessRefused { try parsed.verified() } }
    for certificate in verified {
        try checkWritingBack(certificate)
        try checkNothingIsForged(certificate)
    }
    if let first = verified.first, let last = verified.last { try checkMerging(first, last) }

    // A key's owner can sign anything and a mutation cannot, so here the self-signatures are taken on trust.
    guard parsed.first?.primaryKey.isSupported == true,
        let trusted = try unlessRefused({ try Certificate(authenticated: Block(input)) })
    else { return }
    try checkPolicy(on: trusted)
    try checkPublicKeys(of: trusted)
    for secret in parsed[0].secrets.prefix(2) { try checkUnlocking(secret, of: trusted) }
}

private func checkWritingBack(_ certificate: Certificate) throws {
    let written = certificate.packets.encoded.array
    let read = try ParsedCertificate.all(in: written)
    try require(read.count == 1, "a certificate is written as one certificate")
    // A subkey that nothing binds is kept only beside its secret.
    let bound = certificate.filtered { $0.key == nil || !$0.selfSignatures.isEmpty }
    try require(
        try read[0].verified().packets.encoded.array == bound.packets.encoded.array,
        "a certificate reads back as it was written")
    let stored = certificate.ownPackets.encoded
    try require(
        try Certificate(authenticated: stored).packets.encoded.array == stored.array,
        "a certificate comes out of the store as it went in")
}

/// The seeds hold every self-signature that the sample keys have made.
private func checkNothingIsForged(_ certificate: Certificate) throws {
    guard let full = try histories.get().first(where: { $0.fingerprint == certificate.fingerprint }) else { return }
    try require(statements(of: certificate).isSubset(of: statements(of: full)), "no self-signature can be forged")
}

private func checkMerging(_ first: Certificate, _ second: Certificate) throws {
    let merged = first.merging(second)
    let added = first.fingerprint == second.fingerprint ? statements(of: second) : []
    try require(statements(of: merged) == statements(of: first).union(added), "a merge loses and invents nothing")
    try require(
        merged.merging(second).packets.encoded.array == merged.packets.encoded.array, "merging again changes nothing")
}

/// What the owner has signed, without the parts of a signature that anyone can change.
private func statements(of certificate: Certificate) -> Set<[[UInt8]]> {
    Set(
        certificate.components.flatMap { component in
            let subject = component.key?.body ?? component.userID?.bytes ?? []
            return component.selfSignatures.map { [subject, [$0.type.id]] + $0.hashed.map { [$0.id] + $0.body.array } }
        })
}

private func checkPolicy(on certificate: Certificate) throws {
    for userID in certificate.userIDs { try render(userID.address, userID.names.first) }
    for time in [certificate.primaryKey.created, certificate.lastChange(asOf: judgingTime), judgingTime] {
        guard let valid = try unlessRefused({ try certificate.validated(at: time) }) else { continue }
        _ = (valid.reliesOnSHA1, EncryptionFormat(for: [valid.preferences]))
        let recipients = try unlessRefused { try valid.recipient().keys } ?? []
        let signers = try unlessRefused { [try valid.signingKey { _ in true }] } ?? []
        try require(certificate.revocation == nil || (recipients + signers).isEmpty, "a revoked key is never used")
        try require(!(recipients + signers).contains(where: \.isTooShort), "a short key is never used")
        try require(recipients.allSatisfy(\.algorithm.canEncrypt), "a recipient's key can encrypt")
        try require(signers.allSatisfy(\.algorithm.canSign), "a signer's key can sign")
    }
}

/// Takes the key material, and the numbers of a signature, all the way to the cryptographic libraries.
private func checkPublicKeys(of certificate: Certificate) throws {
    _ = try unlessRefused {
        try letter.encrypted(for: [certificate.validated(at: certificate.lastChange(asOf: judgingTime)).recipient()])
    }
    guard let signature = certificate.components.flatMap(\.selfSignatures).first,
        let forged = try? overEmptyDocument(signature)
    else { return }
    let found = try unlessRefused { try verdicts(on: forged, over: [], by: [certificate]) } ?? []
    try require(!found.contains(where: \.isGood), "a self-signature does not pass for one over data")
}

/// A data signature with the numbers of `signature` and a digest prefix that fits (RFC 9580, 5.2.3 and 5.2.4).
private func overEmptyDocument(_ signature: Signature) throws -> [UInt8] {
    let version = signature.version
    let width = version == 6 ? 4 : 2
    var cursor = Cursor(signature.packet.body.dropFirst(4))
    _ = try (cursor.field(lengthWidth: width), cursor.field(lengthWidth: width), cursor.block(2))
    if version == 6 { _ = try cursor.field(lengthWidth: 1) }

    let creationTime = [5, Subpacket.Kind.creationTime.rawValue] + signature.created.seconds.bigEndianBytes(4)
    let algorithms = [signature.publicKeyAlgorithm.id, HashAlgorithm.sha512.id]
    let hashed = [version, SignatureType.binary.id] + algorithms + creationTime.prefixed(lengthWidth: width)
    let salt = [UInt8](repeating: 0, count: version == 6 ? 32 : 0)
    let trailer =
        version == 5
        ? 0.bigEndianBytes(6) + [5, 0xFF] + hashed.count.bigEndianBytes(8)
        : [version, 0xFF] + hashed.count.bigEndianBytes(4)
    let prefix = try Array(Hash(.sha512).update(salt + hashed + trailer).digest().prefix(2))
    let rest = (version == 6 ? salt.prefixed(lengthWidth: 1) : []) + cursor.rest().array
    return [Packet(.signature, hashed + 0.bigEndianBytes(width) + prefix + rest)].encoded.array
}

private func checkUnlocking(_ packet: SecretKeyPacket, of certificate: Certificate) throws {
    switch packet.protection {
    case .aead(_, let stringToKey, _), .cfb(_, let stringToKey, _, _): guard stringToKey.isCheap else { return }
    case .none, .stub, .unreadable: break
    }
    guard let secret = try unlessRefused({ try packet.unlock(with: samplePassword, .scarce) }) else { return }
    let cost: PasswordCost = secret.publicKey.version == 6 ? .cheapArgon2 : .cheapIterated
    let exported = try certificate.filtered { $0.key?.fingerprint == secret.publicKey.fingerprint }
        .secretPackets([secret], password: samplePassword, cost: cost, .scarce)
    let again = try ParsedCertificate.all(in: exported.encoded.array).flatMap(\.secrets).last
    try require(
        try again?.unlock(with: samplePassword, .scarce).fields == secret.fields, "a secret survives being exported")

    guard let signature = try unlessRefused({ try letter.signed(.detached, by: [secret], as: .binary) })
    else { return }
    let found = try verdicts(on: signature, over: letter, by: [certificate])
    try require(found.map { $0.problem != .doesNotMatch } == [true], "a key verifies what its secret has signed")
}

extension ParsedCertificate {
    static func all(in keyring: [UInt8]) throws -> [ParsedCertificate] {
        let reader = KeyringReader(keyring.whole)
        var certificates: [ParsedCertificate] = []
        while let entry = try unlessRefused(reader.next) {
            switch entry {
            case .certificate(let certificate): certificates.append(certificate)
            case .revocation(let signature): try require(signature.type.isRevocation, "a revocation revokes")
            case .unreadable(_, let error): try render(error)
            }
        }
        return certificates
    }
}

/// The sample certificates after a life of changes: a second user ID, an expiry, and revocations.
private let histories = Result {
    try SampleKey.all.get().map { sample in
        let (later, second) = (sampleTime + Time.secondsPerDay, UserID("ann@example.com"))
        let certifier = Certifier(primaryKey: sample.primary, at: later)
        var certificate = try certifier.adding(second, to: sample.certificate.validated(at: later))
        certificate = try certifier.renewing(
            certificate, expires: judgingTime, where: { $0.key != nil }, secret: { _ in nil })
        certificate = try certifier.revoking(.userID(second), reason: .userIDNoLongerValid, in: certificate)
        certificate = try certifier.revoking(.subkey(sample.subkey.publicKey), reason: .superseded, in: certificate)
        return try certifier.revoking(.primaryKey(certificate.primaryKey), reason: .retired, in: certificate)
    }
}

func certificateSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let made = try zip(SampleKey.all.get(), histories.get()).flatMap { sample, history in
        let (certificate, secrets) = (sample.certificate, [sample.primary, sample.subkey])
        return [
            certificate.packets, certificate.packets + history.packets,
            try certificate.secretPackets(secrets, password: nil, cost: .cheapIterated, .scarce),
            try certificate.secretPackets(secrets, password: samplePassword, cost: .cheapArgon2, .scarce),
            try certificate.secretPackets([sample.subkey], password: samplePassword, cost: .cheapIterated, .scarce),
        ]
    }
    let found = files.dearmored.filter(\.startsWithKey)
    // The fixtures' own protection is too costly for a harness to open.
    let unlocked = try found.flatMap(ParsedCertificate.all).filter { !$0.secrets.isEmpty }.compactMap { parsed in
        let secrets = try SampleKey.fixtureSecrets.get().filter {
            parsed.hasKey(.fingerprint($0.publicKey.fingerprint))
        }
        return secrets.isEmpty
            ? nil : try parsed.verified().secretPackets(secrets, password: nil, cost: .cheapIterated, .scarce)
    }
    return found + (made + unlocked).map(\.encoded.array)
}
