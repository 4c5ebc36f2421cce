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
        fileprivate var isKey: Bool { if case OpenPGPError.unexpected = error { false } else { true } }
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

    /// Every revocation in the input, wherever it stands.
    package var allRevocations: [Signature] {
        revocations + salvagedRevocations + certificates.flatMap(\.allRevocations)
    }

    private var usableCount: Int { certificates.count + revocations.count + salvagedRevocations.count }

    /// Adds what the input holds. A bad certificate, or a block of another kind, is skipped; an input with nothing
    /// else throws the reason.
    package mutating func read(_ input: InputReader) throws {
        let before: (usable: Int, skipped: Int) = (usableCount, skipped.count)
        while let section = try input.next() {
            do {
                guard case .packets(let source, _) = section else {
                    throw OpenPGPError.unexpected(.signedMessage, wanted: .key)
                }
                try read(KeyringReader(source, isBounded: isBounded))
            } catch let error as OpenPGPError {
                skipped.append(Skipped(name: nil, error: error))
            }
        }
        guard usableCount > before.usable else {
            throw skipped.dropFirst(before.skipped).first?.error ?? OpenPGPError.noKeysInInput
        }
    }

    private mutating func read(_ reader: KeyringReader) throws {
        defer { salvagedRevocations += reader.salvagedRevocations }
        while let entry = try reader.next() {
            switch entry {
            case .certificate(let certificate): certificates.append(certificate)
            case .revocation(let revocation): revocations.append(revocation)
            case .unreadable(let name, let error): skipped.append(Skipped(name: name, error: error))
            }
        }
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

    /// Returns the certificates that hold a key, or all for nil. Only those are verified, and a bad one is left out.
    package func verified(holding handle: KeyHandle?) throws -> [Certificate] {
        let wanted: Set<Fingerprint> = Set(certificates.filter { handle.map($0.hasKey) ?? true }.map(\.fingerprint))
        return try revoked(certificates.filter { wanted.contains($0.fingerprint) }.compactMap { try? $0.verified() })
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
