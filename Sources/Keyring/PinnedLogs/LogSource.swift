import OpenPGP
import Platform
import Primitives
import Sealing
import Transparency

/// A pinned log as a source of keys. It is never passed over: whoever could silence it would choose the source.
final class LogSource: KeySource {
    private let log: PinnedLog
    /// What the last answer will be remembered as, if its keys are taken.
    private var answered: FirstUse?

    init(_ log: PinnedLog) { self.log = log }

    var name: String { "the log \(log.pin.origin)" }

    func takes(_ sought: Sought) -> Bool { if case .address = sought { true } else { false } }

    func certificates(for sought: Sought) throws -> [Certificate] {
        let (address, origin): (String, String) = (sought.description.lowercased(), log.pin.origin)
        let (used, stored): (FirstUse?, [Fingerprint]) =
            try log.keyring.read { (try firstUse(of: address, in: $0), try $0.fingerprints(.address(address))) }
            ?? (nil, [])
        let entries: [KeyAnswer.Entry] = try log.answer(for: address).entries
        let withheld: [Int] = Set(used?.entries ?? []).subtracting(entries.map(\.index)).sorted()
        guard withheld.isEmpty else { throw PinError.withheld(origin: origin, address: address, entries: withheld) }

        let copies: [Certificate] = try entries.map { entry in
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
        answered = FirstUse(
            log: log.pin.vrfKey, address: address, keys: offer.map(\.fingerprint), entries: entries.map(\.index))
        return offer
    }

    /// Trust is on first use of the whole set, even where the user has since deleted or imported some of it.
    func admit(_ offer: [Certificate], acceptingChange: Bool, store: () throws -> ImportReport) throws -> ImportReport {
        guard let answered else { return try store() }
        let used: FirstUse? = try log.keyring.read { try firstUse(of: answered.address, in: $0) }
        if let used, Set(used.keys) != Set(answered.keys), !acceptingChange {
            // The old key's revocation must not wait for the user to accept the new one.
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

    private func firstUse(of address: String, in snapshot: Snapshot) throws -> FirstUse? {
        try snapshot.row(FirstUse.rowKey(log: log.pin.vrfKey, address: address))
    }
}

extension KeyAnswer.Entry {
    /// Nil unless the entry is one certificate, with a self-signed user ID for `address`. No other user ID is kept.
    func certificate(for address: String) -> Certificate? {
        var file: KeyFile = KeyFile()
        guard (try? file.read(Intake(MemorySource(opening.certificate)))) != nil, file.certificates.count == 1,
            file.skipped.isEmpty
        else { return nil }
        return try? file.verified(holding: nil).claiming(address).first
    }
}
