import Keyring
import OpenPGP
import Platform
import Primitives
import Transparency

/// A pinned log as a source of keys. It is never passed over: whoever could silence it would choose the source.
extension PinnedLog: KeySource {
    package var name: String { "the log \(pin.origin)" }

    package func canLookUp(_ target: LookupTarget) -> Bool { if case .address = target { true } else { false } }

    package func publication(for target: LookupTarget) throws -> Publication {
        let address: String = UserID.folded(target.description)
        let firstUse: FirstUse? = try keyring.read { try $0.row(FirstUse.rowKey(log: pin.vrfKey, address: address)) }
        let storedKeys: [Fingerprint] = try keyring.read { try $0.fingerprints(.address(address)) } ?? []
        let answer: KeyAnswer = try answer(for: address)
        let claim = CompletenessClaim(log: self, address: address, answer: answer)
        try claim.require(entries: firstUse?.entries ?? [])

        let copies: [Certificate] = try answer.entries.map { entry in
            guard let certificate = entry.certificate(for: address) else {
                throw PinError.unusableEntry(origin: pin.origin, address: address, index: entry.index)
            }
            return certificate
        }
        // A key that has given the address up is news only to those who have it.
        let knownKeys: [Fingerprint] = storedKeys + (firstUse?.keys ?? [])
        let offered: [Certificate] = copies.joined().filter {
            $0.hasValidUserID(for: address, at: keyring.now) || knownKeys.contains($0.fingerprint)
        }
        guard copies.isEmpty || !offered.isEmpty else {
            throw PinError.noValidUserID(origin: pin.origin, address: address)
        }
        let use = FirstUse(
            log: pin.vrfKey, address: address, keys: offered.map(\.fingerprint), entries: answer.entries.map(\.index))
        return Publication(certificates: offered, vouchesForAddresses: true, firstUse: use, completeness: claim)
    }
}

/// A log's claim that an answer lists all its entries for an address. Nothing signs that list, so anyone on the way
/// can shorten it.
struct CompletenessClaim {
    let log: PinnedLog
    let address: String
    let answer: KeyAnswer

    /// Downloads the whole tree, and throws if it has an entry for the address that the answer lacks.
    func verify() throws {
        try require(entries: log.indices(for: [answer], in: answer.checkpoint).flatMap { $0 })
    }

    fileprivate func require(entries indices: [Int]) throws {
        let missing: [Int] = Set(indices).subtracting(answer.entries.map(\.index)).sorted()
        guard missing.isEmpty else {
            throw PinError.withheld(origin: log.pin.origin, address: address, entries: missing)
        }
    }
}

extension KeyAnswer.Entry {
    /// Returns the entry's certificate with its user IDs for `address` alone, or nil unless the entry is one
    /// certificate that has self-signed such a user ID.
    func certificate(for address: String) -> Certificate? {
        var file = KeyFile()
        guard (try? file.read(InputReader(MemorySource(opening.certificate)))) != nil, file.certificates.count == 1,
            file.skipped.isEmpty
        else { return nil }
        return (try? file.verified(holding: nil))?.claiming(address).first
    }
}
