import Primitives

/// The certificates, secret keys and revocations of one or more inputs. Nothing in it has been verified.
package struct KeyFile: Sendable {
    /// Something that was passed over, and why.
    package struct Skipped: Sendable {
        /// The fingerprint or the user ID of what was passed over, if it has one.
        package let name: String?
        package let error: any Error

        package init(name: String?, error: any Error) {
            self.name = name
            self.error = error
        }

        /// Whether it was a key, and not a message or a signature beside the keys.
        package var isKey: Bool { if case OpenPGPError.unexpected = error { false } else { true } }
    }

    package private(set) var certificates: [ParsedCertificate] = []
    /// The revocations that stand by themselves.
    package private(set) var revocations: [Signature] = []
    package private(set) var skipped: [Skipped] = []
    /// The revocations among the packets of skipped certificates.
    private var salvagedRevocations: [Signature] = []

    private let isBounded: Bool

    /// Without `isBounded`, the limits on a certificate do not apply.
    package init(isBounded: Bool = true) { self.isBounded = isBounded }

    /// Reads one input, as `read` does.
    package init(reading input: InputReader, isBounded: Bool = true) throws {
        self.init(isBounded: isBounded)
        try read(input)
    }

    /// Every revocation in the input, wherever it stands.
    package var allRevocations: [Signature] {
        revocations + salvagedRevocations + certificates.flatMap(\.allRevocations)
    }

    private var usableCount: Int { certificates.count + revocations.count + salvagedRevocations.count }

    /// Adds what the input holds. A bad certificate, or a block of another kind, is skipped; an input with nothing
    /// else throws the reason. Damaged armor is skipped only for a caller that tells the user of all that was.
    package mutating func read(_ input: InputReader, skippingDamagedArmor: Bool = false) throws {
        var found = KeyFile(isBounded: isBounded)
        defer { append(found) }
        var latest: KeyringReader?
        let visitor = InputReader.Visitor { section, origin in
            guard !origin.signsMail else { return }
            do {
                guard case .packets(let source, _) = section else {
                    throw OpenPGPError.unexpected(.signedMessage, wanted: .key)
                }
                let reader = KeyringReader(source, isBounded: found.isBounded)
                latest = reader
                let isEmpty: Bool = try !found.read(reader)
                if isEmpty, skippingDamagedArmor {
                    found.skipped.append(Skipped(name: nil, error: OpenPGPError.noKeysInInput))
                }
            } catch let error as OpenPGPError {
                found.skipped.append(Skipped(name: nil, error: error))
            }
        } damage: { error, origin in
            guard skippingDamagedArmor || error != .incompleteBlock else { return }
            guard skippingDamagedArmor, error != .guardedRevocation else { throw error }
            if !origin.signsMail { found.skipped.append(Skipped(name: latest.take()?.interrupted, error: error)) }
        }
        try input.visit(visitor)
        guard found.usableCount > 0 else {
            // Damaged armor is the cause of whatever else is wrong in its block.
            let cause: Skipped? = found.skipped.first { $0.error is InputError } ?? found.skipped.first
            throw cause?.error ?? OpenPGPError.noKeysInInput
        }
    }

    /// Returns whether the reader had anything.
    private mutating func read(_ reader: KeyringReader) throws -> Bool {
        defer { salvagedRevocations += reader.salvagedRevocations }
        var hasEntries = false
        while let entry = try reader.next() {
            hasEntries = true
            switch entry {
            case .certificate(let certificate): certificates.append(certificate)
            case .revocation(let revocation): revocations.append(revocation)
            case .unreadable(let name, let error): skipped.append(Skipped(name: name, error: error))
            }
        }
        return hasEntries
    }

    package mutating func append(_ other: KeyFile) {
        certificates += other.certificates
        revocations += other.revocations
        skipped += other.skipped
        salvagedRevocations += other.salvagedRevocations
    }

    /// Returns the file with everything but its revocations skipped.
    func revocationsAlone(because error: any Error) -> KeyFile {
        var salvaged = KeyFile()
        salvaged.salvagedRevocations = allRevocations
        salvaged.skipped = [Skipped(name: nil, error: error)]
        return salvaged
    }

    /// Returns every certificate, to encrypt to. Nobody is left out without a word: one that cannot be read throws.
    package func recipientCertificates() throws -> [Certificate] {
        if let unreadable = skipped.first(where: \.isKey) { throw unreadable.error }
        guard !certificates.isEmpty else { throw OpenPGPError.unexpected(.revocation, wanted: .publicKey) }
        return try revoked(certificates.map { try $0.verified() })
    }

    /// Returns every certificate once, with all that others have signed. One that cannot be read throws.
    package func wholeCertificates() throws -> [Certificate] {
        if let unreadable = skipped.first { throw unreadable.error }
        guard !certificates.isEmpty else { throw OpenPGPError.unexpected(.revocation, wanted: .key) }
        return try revoked(certificates.map { try $0.verifiedKeepingCertifiedUserIDs() })
    }

    /// Returns the fingerprints of the certificates that hold a key, or of all for nil.
    func fingerprints(holding handle: KeyHandle?) -> [Fingerprint] {
        guard let handle else { return certificates.map(\.fingerprint) }
        return certificates.filter { $0.hasKey(handle) }.map(\.fingerprint)
    }

    /// Returns the certificates that hold a key, or all for nil. Only those are verified, and a bad one is left out.
    package func verified(holding handle: KeyHandle?) throws -> [Certificate] {
        let wanted: Set<Fingerprint> = Set(fingerprints(holding: handle))
        return try revoked(certificates.filter { wanted.contains($0.fingerprint) }.compactMap { try? $0.verified() })
    }

    /// Returns the certificates on which one of `authorities` claims to have signed something. Only their
    /// self-signatures are verified, and a bad one is left out.
    package func verified(signedByAny authorities: [Fingerprint]) throws -> [Certificate] {
        let signed: [ParsedCertificate] = certificates.filter { parsed in
            parsed.components.flatMap(\.foreignSignatures).contains { authorities.contains(where: $0.mayBeBy) }
        }
        return try revoked(signed.compactMap { try? $0.verified() })
    }

    /// Verifies every certificate, and says why each of the others was skipped.
    package func verifiedCopies(threads: any Threads) throws -> (good: [Certificate], skipped: [Skipped]) {
        let results: [Result<Certificate, any Error>] = try threads.map(certificates) { Result(catching: $0.verified) }
        let skipped: [Skipped] = zip(certificates, results).compactMap { parsed, result in
            if case .failure(let error) = result {
                Skipped(name: parsed.fingerprint.description, error: error)
            } else {
                nil
            }
        }
        return (results.compactMap { try? $0.get() }, skipped)
    }

    /// Joins the copies of each certificate with the revocations that the file has for it, wherever they stand.
    package func revoked(_ copies: [Certificate]) throws -> [Certificate] {
        let joined: [Certificate] = copies.joined()
        let index: RevocationIndex = index(for: joined)
        return try joined.map { try $0.applying(index) }
    }

    /// Indexes the file's revocations. That takes a pass over the whole file, so keep the result to ask about several
    /// keys.
    package func index(for subjects: [Certificate] = []) -> RevocationIndex {
        RevocationIndex(allRevocations, keys: certificates.flatMap(\.keys), for: subjects)
    }
}

/// A certificate as a URL, for QR codes: `cypher://import/v1/` and its packets in unpadded base64url.
package enum ImportLink {
    package enum Problem: Error, CustomStringConvertible {
        case unknownKind, damaged, holdsSecret

        package var description: String {
            switch self {
            case .unknownKind: "this cypher:// link is not one for importing a key, in version 1"
            case .damaged: "the link is damaged or cut off"
            case .holdsSecret: "the link holds a secret key, and a link is only for certificates"
            }
        }
    }

    package static let scheme: String = "cypher://"
    /// Far more than any QR code holds.
    package static let limit: Int = 64 << 10
    private static let prefix: String = scheme + "import/v1/"

    /// The link holds the minimal certificate, for room.
    package static func text(for certificate: Certificate, at time: Time) -> String {
        prefix + Base64.urlSafe.encode(certificate.minimal(at: time).essentialPackets.encoded)
    }

    /// Returns what the link carries, whatever that is.
    package static func contents(of text: String) throws -> InputReader {
        let link: String = text.filter { !$0.isWhitespace }
        guard link.lowercased().hasPrefix(prefix) else { throw Problem.unknownKind }
        guard let bytes = Base64.urlSafe.decode(link.dropFirst(prefix.count).prefix { $0 != "=" }) else {
            throw Problem.damaged
        }
        return InputReader(MemorySource(bytes))
    }

    /// Of a link that is damaged, only the revocations are taken.
    package static func keys(in text: String) throws -> KeyFile {
        let keys = try KeyFile(reading: contents(of: text))
        guard !keys.certificates.contains(where: \.hasSecrets) else { throw Problem.holdsSecret }
        guard !keys.skipped.isEmpty else { return keys }
        guard !keys.allRevocations.isEmpty else { throw Problem.damaged }
        return keys.revocationsAlone(because: Problem.damaged)
    }
}

/// What is left of a key file once its certificates have been verified and its secrets opened.
package struct VerifiedKeys {
    /// Opens a locked secret key of this certificate, asking the user as need be. It returns nil to leave that secret
    /// out, and must then tell the user so.
    package typealias Unlock = (SecretKeyPacket, Certificate) throws -> SecretKey?
    /// Opens the secrets that came with a certificate, and reports each that it leaves out.
    package typealias Secrets = (Certificate, [SecretKeyPacket], (OpenPGPError) -> Void) throws -> [SecretKey]

    package private(set) var imports: [PendingImport] = []
    /// The revocations that stand by themselves, which the user hears of if they revoke nothing.
    package var bareRevocations: [Signature] = []
    /// Every revocation in the input.
    package var allRevocations: [Signature] = []
    package private(set) var skipped: [KeyFile.Skipped] = []

    package init(_ imports: [PendingImport]) { self.imports = imports }

    /// Opens locked secrets with `unlock`, and takes only secrets that are shown to belong to their certificate.
    package init(_ file: KeyFile, _ resources: Resources, keepingLocked: Bool = false, unlock: Unlock) throws {
        try self.init(file, threads: resources.threads, keepingLocked: keepingLocked) {
            try $0.unlockedSecrets($1, resources, unlock: unlock, skipping: $2)
        }
    }

    /// With `keepingLocked`, the secrets under a password are also handed on as they are.
    package init(_ file: KeyFile, threads: any Threads, keepingLocked: Bool, secrets: Secrets) throws {
        (bareRevocations, allRevocations, skipped) = (file.revocations, file.allRevocations, file.skipped)
        let checked: [Result<Certificate, any Error>] = try threads.map(file.certificates) { parsed in
            Result { try parsed.verified().withoutLocalCertifications }
        }
        for (parsed, result) in zip(file.certificates, checked) {
            let name: String = parsed.fingerprint.description
            do {
                let certificate: Certificate = try result.get()
                var omitted: [OpenPGPError] = parsed.omittedSecrets
                let opened: [SecretKey] = try secrets(certificate, parsed.secrets.filter { !$0.isStub }) {
                    omitted.append($0)
                }
                skipped += omitted.map { KeyFile.Skipped(name: "a secret subkey of \(name)", error: $0) }
                imports.append(
                    PendingImport(
                        certificate: certificate, secrets: opened,
                        lockedSecrets: keepingLocked ? certificate.lockedSecrets(among: parsed.secrets) : [],
                        omittedSignatures: parsed.omittedSignatures))
            } catch let error as OpenPGPError {
                if case .wrongKeyPassword = error { throw error }
                skipped.append(KeyFile.Skipped(name: name, error: error))
            }
        }
    }

    /// Leaves these certificates out, each for its reason.
    package mutating func skip(_ refusals: [Fingerprint: any Error]) {
        skipped += imports.map(\.certificate.fingerprint).unique.compactMap { key in
            refusals[key].map { KeyFile.Skipped(name: key.description, error: $0) }
        }
        imports.removeAll { refusals[$0.certificate.fingerprint] != nil }
    }

    package var hasSecrets: Bool { imports.contains { !$0.secrets.isEmpty } }

    package var hasSomethingToKeep: Bool {
        !allRevocations.isEmpty || imports.contains(where: \.certificate.hasSelfSignature)
    }
}

/// A verified certificate on its way into the store, with the secrets that came with it.
package struct PendingImport: Sendable {
    package var certificate: Certificate
    package var secrets: [SecretKey]
    /// The secrets that stay under their own password. Until one is opened, nothing shows that it is what it claims.
    package var lockedSecrets: [SecretKeyPacket]
    /// Secrets that come from outside exist there too.
    package var isBackedUp: Bool
    package var omittedSignatures: Int

    package init(
        certificate: Certificate, secrets: [SecretKey] = [], lockedSecrets: [SecretKeyPacket] = [],
        isBackedUp: Bool = true, omittedSignatures: Int = 0
    ) {
        self.certificate = certificate
        self.secrets = secrets
        self.lockedSecrets = lockedSecrets
        self.isBackedUp = isBackedUp
        self.omittedSignatures = omittedSignatures
    }

    /// The keys whose secrets it brings, locked or not.
    package var heldKeys: [Fingerprint] {
        (secrets.map(\.publicKey) + lockedSecrets.map(\.publicKey)).map(\.fingerprint)
    }
}

extension [PendingImport] {
    /// Merges the copies of each certificate into one.
    package func joined() -> [PendingImport] {
        let copies: [Fingerprint: [PendingImport]] = Dictionary(grouping: self, by: \.certificate.fingerprint)
        return unique(by: \.certificate.fingerprint).map { first in
            let all: [PendingImport] = copies[first.certificate.fingerprint] ?? []
            return PendingImport(
                certificate: first.certificate.merging(all.dropFirst().map(\.certificate)),
                secrets: all.flatMap(\.secrets).unique(by: \.publicKey.fingerprint),
                lockedSecrets: all.flatMap(\.lockedSecrets), isBackedUp: first.isBackedUp,
                omittedSignatures: all.reduce(0) { $0 + $1.omittedSignatures })
        }
    }
}

extension Certificate {
    private var signedKeys: [PublicKey] {
        [primaryKey] + components.filter { !$0.selfSignatures.isEmpty }.compactMap(\.key)
    }

    /// Returns those that a password could open, of keys that the owner has signed for.
    fileprivate func lockedSecrets(among packets: [SecretKeyPacket]) -> [SecretKeyPacket] {
        let signed: Set<Fingerprint> = packets.isEmpty ? [] : Set(signedKeys.map(\.fingerprint))
        return packets.filter {
            $0.needsPassword && $0.protectionProblem == nil && signed.contains($0.publicKey.fingerprint)
        }
    }

    /// Anyone can append a secret subkey to another's certificate, which must not make that key the user's own. So one
    /// of the secrets has to be of a key that the owner has signed for, and to have been checked against that key.
    /// Beside such a secret, a subkey's whose protection is unknown is left out, and one that cannot be checked stays.
    fileprivate func unlockedSecrets(
        _ packets: [SecretKeyPacket], _ resources: Resources, unlock: VerifiedKeys.Unlock,
        skipping skip: (OpenPGPError) -> Void
    ) throws -> [SecretKey] {
        guard !packets.isEmpty else { return [] }
        let proving: Set<Fingerprint> = Set(signedKeys.filter(\.canCheckSecret).map(\.fingerprint))
        let unproven: OpenPGPError =
            packets.lazy.compactMap {
                $0.publicKey.algorithm == .kyber ? .kyberSecret : $0.publicKey.algorithm.unavailability
            }.first
            ?? .malformed("no secret that came with \(fingerprint) can be shown to belong to it")
        guard packets.contains(where: { proving.contains($0.publicKey.fingerprint) }) else { throw unproven }

        var secrets: [SecretKey] = []
        var omitted: [OpenPGPError] = []
        for packet in packets {
            if let problem = packet.protectionProblem, packet.publicKey.fingerprint != fingerprint {
                omitted.append(problem)
            } else if let secret = try packet.needsPassword ? unlock(packet, self) : packet.unlock(with: nil, resources)
            {
                secrets.append(secret)
            }
        }
        if secrets.isEmpty, omitted.isEmpty { return [] }
        guard secrets.contains(where: { proving.contains($0.publicKey.fingerprint) }) else {
            throw omitted.first ?? unproven
        }
        omitted.forEach(skip)
        return secrets
    }
}
