import OpenPGP
import Platform
import Primitives
import Transparency

/// What one call of `KeyLog.add` did.
package struct LogAdditions {
    package struct Entry {
        package let address: String
        package let key: Fingerprint
        /// Nil where the log had all of it already.
        package let index: Int?
        /// Other keys that the log has for the address, if this key is new there.
        package let rivals: [Fingerprint]
    }

    package var entries: [Entry] = []
    package var skipped: [KeyFile.Skipped] = []
    /// Of the log afterwards.
    package var size: Int = 0
}

/// A verified certificate, with the work done that needs no lock.
private struct Candidate: Sendable {
    let certificate: Certificate
    /// For each address that it has a valid user ID for.
    var evaluations: [String: VRF.Evaluation] = [:]

    init(_ certificate: Certificate, vrfKey: VRF.SecretKey, at time: Time) throws {
        self.certificate = certificate
        for address in certificate.addresses where certificate.hasValidUserID(for: address, at: time) {
            evaluations[address] = try vrfKey.evaluate(VRF.input(for: address))
        }
    }
}

extension KeyLog {
    /// Appends each certificate once for each of its addresses, with that user ID alone, and all in one step. News of
    /// a key, such as its revocation, also goes to the addresses that the log has it under already. What cannot be
    /// used is skipped, unless that is everything.
    package func add(_ file: KeyFile, at time: Time) throws -> LogAdditions {
        var additions: LogAdditions = LogAdditions(skipped: file.skipped)
        let (vrfKey, threads): (VRF.SecretKey, any Threads) = (try vrfKey(), Resources.system.threads)
        var certificates: [Certificate] = []
        let checked: [Result<Certificate, any Error>] = try threads.map(file.certificates) {
            Result(catching: $0.verified)
        }
        for (parsed, result) in zip(file.certificates, checked) {
            do {
                certificates.append(try result.get())
            } catch {
                additions.skipped.append(.init(name: parsed.fingerprint.description, error: error))
            }
        }
        let candidates: [Candidate] = try threads.map(file.revoked(certificates)) {
            try Candidate($0, vrfKey: vrfKey, at: time)
        }
        try changing {
            try records.write {
                var tree: GrowingTree = try GrowingTree(continuing: records, size: records.size())
                for candidate in candidates { try append(candidate, to: &tree, noting: &additions) }
                for revocation in file.revocations { try append(revocation, to: &tree, noting: &additions) }
                if additions.entries.isEmpty, let refused = additions.skipped.first { throw refused.error }
                additions.size = tree.size
            }
        }
        return additions
    }

    private func append(_ candidate: Candidate, to tree: inout GrowingTree, noting additions: inout LogAdditions) throws
    {
        let key: Fingerprint = candidate.certificate.fingerprint
        let addresses: [String] = try (candidate.evaluations.keys + records.addresses(of: key.keyID)).unique.sorted()
        let before: Int = additions.entries.count
        for address in addresses {
            let listed: Listed = try listed(under: address)
            let older: Certificate? = listed.certificates.last { $0.fingerprint == key }
            // Key IDs can collide, so being listed under the address takes the whole fingerprint.
            guard let evaluation = candidate.evaluations[address] ?? older.flatMap({ _ in listed.evaluation }) else {
                continue
            }
            let offered: Certificate = try candidate.certificate.reduced { $0.address == address }
            let bytes: Block = (older?.merging(offered) ?? offered).ownPackets.encoded
            var index: Int?
            if older?.ownPackets.encoded.elementsEqual(bytes) != true {
                guard listed.certificates.count < KeyAnswer.mostEntries,
                    listed.byteCount + bytes.count <= KeyAnswer.certificateLimit
                else { throw LogError.addressFull(address) }
                let opening: Opening = Opening([UInt8](revealing: bytes))
                index = try records.append(opening, of: key.keyID, for: address, evaluation, to: &tree)
            }
            let rivals: [Fingerprint] = older == nil ? listed.certificates.map(\.fingerprint).unique : []
            additions.entries.append(.init(address: address, key: key, index: index, rivals: rivals))
        }
        if additions.entries.count == before {
            additions.skipped.append(.init(name: nil, error: LogError.noAddress(key)))
        }
    }

    private func append(_ revocation: Signature, to tree: inout GrowingTree, noting additions: inout LogAdditions)
        throws
    {
        let addresses: [String] = try revocation.issuer.map { try records.addresses(of: $0.keyID) } ?? []
        let known: [Certificate] = try addresses.flatMap { try listed(under: $0).certificates }.joined()
        guard let revoked = known.lazy.compactMap({ $0.adding(revocation: revocation) }).first else {
            return additions.skipped.append(.init(name: nil, error: LogError.revocationOfUnknownKey(revocation.issuer)))
        }
        try append(Candidate(listed: revoked), to: &tree, noting: &additions)
    }

    private typealias Listed = (evaluation: VRF.Evaluation?, certificates: [Certificate], byteCount: Int)

    private func listed(under address: String) throws -> Listed {
        let listing: LogRecords.Listing? = try records.listing(of: address)
        let contents: [Block] = try (listing?.indices ?? []).map { Block(try records.opening($0).certificate) }
        return (listing?.evaluation, try contents.map(Certificate.init(authenticated:)), contents.byteCount)
    }
}

extension Candidate {
    /// For no address but those that it is listed under.
    fileprivate init(listed certificate: Certificate) { self.certificate = certificate }
}

extension Certificate {
    /// Whether the policy accepts a user ID with `address`, which is in lower case, and that is not revoked. The key
    /// itself may be revoked or expired.
    func hasValidUserID(for address: String, at time: Time) -> Bool {
        (try? validated(at: time))?.userIDs.contains { !$0.isRevoked && $0.userID.address == address } ?? false
    }
}
