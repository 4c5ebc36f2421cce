import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Transparency

/// A pinned log as a source of keys. It is never passed over: whoever could silence it would choose the source.
final class LogSource: KeySource {
    private let log: PinnedLog
    /// The last answer, and what it will be remembered as if its keys are taken.
    private var last: (answer: KeyAnswer, use: FirstUse)?

    init(_ log: PinnedLog) { self.log = log }

    var name: String { "the log \(log.pin.origin)" }

    func takes(_ target: LookupTarget) -> Bool { if case .address = target { true } else { false } }

    func publication(for target: LookupTarget) throws -> Publication {
        let (address, origin): (String, String) = (UserID.folded(target.description), log.pin.origin)
        let (used, stored): (FirstUse?, [Fingerprint]) =
            try log.keyring.read { (try firstUse(of: address, in: $0), try $0.fingerprints(.address(address))) }
            ?? (nil, [])
        let answer: KeyAnswer = try log.answer(for: address)
        try require(used?.entries ?? [], in: answer, for: address)

        let copies: [Certificate] = try answer.entries.map { entry in
            guard let certificate = entry.certificate(for: address) else {
                throw PinError.unusableEntry(origin: origin, address: address, index: entry.index)
            }
            return certificate
        }
        // A key that has given the address up is news only to those who have it.
        let offer: [Certificate] = copies.joined().filter {
            $0.hasValidUserID(for: address, at: .now) || (stored + (used?.keys ?? [])).contains($0.fingerprint)
        }
        guard copies.isEmpty || !offer.isEmpty else { throw PinError.noValidUserID(origin: origin, address: address) }
        let use = FirstUse(
            log: log.pin.vrfKey, address: address, keys: offer.map(\.fingerprint), entries: answer.entries.map(\.index))
        last = (answer, use)
        return Publication(certificates: offer)
    }

    /// Nothing signs an answer's list of keys, so anyone on the way can empty it. Only the whole tree shows that it is.
    func proveAbsence() throws {
        guard let (answer, use) = last else { return }
        try require(log.entries(for: [answer], in: answer.checkpoint).flatMap { $0 }, in: answer, for: use.address)
    }

    /// Trust is on first use of the whole set, even where the user has since deleted or imported some of it.
    func admit(_ offer: [Certificate], acceptingChange: Bool, store: () throws -> ImportReport) throws -> ImportReport {
        guard let answered = last?.use else { return try store() }
        let used: FirstUse? = try log.keyring.read { try firstUse(of: answered.address, in: $0) }
        if let used, Set(used.keys) != Set(answered.keys), !acceptingChange {
            // News of the old key must not wait for the user to accept the new one.
            try log.keyring.write { transaction in
                let stored: [Fingerprint] = try transaction.fingerprints(.address(answered.address))
                for certificate in offer where stored.contains(certificate.fingerprint) {
                    _ = try transaction.store(certificate)
                }
            }
            let new: [Fingerprint] = answered.keys.filter { !used.keys.contains($0) }
            throw DiscoveryError.keyChanged(address: answered.address, old: used.keys, new: new)
        }
        let report: ImportReport = try store()
        if used?.encoded != answered.encoded { try log.keyring.write { try $0.put(answered) } }
        return report
    }

    private func require(_ indices: [Int], in answer: KeyAnswer, for address: String) throws {
        let missing: [Int] = Set(indices).subtracting(answer.entries.map(\.index)).sorted()
        guard missing.isEmpty else {
            throw PinError.withheld(origin: log.pin.origin, address: address, entries: missing)
        }
    }

    private func firstUse(of address: String, in snapshot: Snapshot) throws -> FirstUse? {
        try snapshot.row(FirstUse.rowKey(log: log.pin.vrfKey, address: address))
    }
}

extension KeyAnswer.Entry {
    /// Nil unless the entry is one certificate, with a self-signed user ID for `address`. No other user ID is kept.
    func certificate(for address: String) -> Certificate? {
        var file = KeyFile()
        guard (try? file.read(InputReader(MemorySource(opening.certificate)))) != nil, file.certificates.count == 1,
            file.skipped.isEmpty
        else { return nil }
        return (try? file.verified(holding: nil))?.claiming(address).first
    }
}
