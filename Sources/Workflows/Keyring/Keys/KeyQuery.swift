import OpenPGP
import Platform
import Primitives
import Sealing

/// What a user typed to name a key. Matching is exact but for case, and text that is shaped like a fingerprint or a
/// key ID never matches a user ID: anyone can make one that says so.
enum KeyQuery {
    case handle(KeyHandle)
    case address(String)
    /// A whole user ID, or the name in one.
    case name(String)

    init(_ text: String) {
        let userID = UserID(text)
        if let handle = KeyHandle(parsing: text) {
            self = .handle(handle)
        } else if let address = userID.address, userID.names.isEmpty {
            self = .address(address)
        } else {
            self = .name(UserID.folded(text))
        }
    }

    /// The address that is asked for, alone or in a whole user ID.
    var address: String? {
        switch self {
        case .handle: nil
        case .address(let address): address
        case .name(let text): UserID(text).address
        }
    }

    func matches(_ userID: UserID) -> Bool {
        switch self {
        case .handle: false
        case .address(let address): userID.hasAddress(address)
        case .name(let name): ([userID.text] + userID.names).contains { UserID.folded($0) == name }
        }
    }
}

extension StoredKey {
    /// Whether `query`, which has found this key, names the whole certificate. Anyone can bind another's key as a
    /// subkey, so a subkey stands for its certificate only if it has consented or the user holds its secret.
    package func isNamed(by query: String) -> Bool { KeyHandle(parsing: query).map(isNamed) ?? true }

    fileprivate func isNamed(by handle: KeyHandle) -> Bool {
        handle.matches(fingerprint) || keys(handle).contains { hasSecret($0) || certificate.hasConsent(of: $0) }
    }

    /// An encryption subkey has no way to consent, and it is all that a message tells of its recipient.
    fileprivate func listsForEncryption(_ handle: KeyHandle) -> Bool {
        keys(handle).contains { subkey in
            guard subkey.algorithm.canSign else { return true }
            let flags: KeyFlags = (try? certificate.validated(at: .now))?.bound(subkey)?.flags ?? []
            return subkey.algorithm.canEncrypt && !flags.isDisjoint(with: .encrypt)
        }
    }

    private func keys(_ handle: KeyHandle) -> [PublicKey] { certificate.keys.filter { handle.matches($0.fingerprint) } }
}

extension Snapshot {
    /// A fingerprint or a key ID finds the certificate with that primary key, or else those that the subkey names, or
    /// else those that list it for encryption. Whoever trusts the result as a whole asks `isNamed(by:)` first.
    func keys(matching text: String) throws -> [StoredKey] {
        let query = KeyQuery(text)
        switch query {
        // The first release's index has a few signs in place of letters, so what it finds is checked.
        case .address(let address):
            return try keys(.address(address)).filter { $0.certificate.userIDs.contains(where: query.matches) }
        case .name(let name):
            return try keys(.name(name)).filter { $0.certificate.userIDs.contains(where: query.matches) }
        case .handle(let handle):
            if case .fingerprint(let fingerprint) = handle, let key = try key(fingerprint) { return [key] }
            let holders: [StoredKey] = try keys(holding: handle)
            let tests: [(StoredKey) -> Bool] = [
                { handle.matches($0.fingerprint) }, { $0.isNamed(by: handle) }, { $0.listsForEncryption(handle) },
            ]
            if let matches = tests.lazy.map({ holders.filter($0) }).first(where: { !$0.isEmpty }) { return matches }
            guard holders.isEmpty else { throw KeyringError.onlyListed(text, by: holders) }
            return []
        }
    }

    /// The one of `matches` that `text` means: the only one, or the one that its address is bound to.
    func choose(among matches: [StoredKey], for text: String) throws -> StoredKey {
        guard let first = matches.first else { throw KeyringError.unknownKey(text) }
        let holder: Fingerprint? = try KeyQuery(text).address.flatMap(holder)
        if let holder, !matches.contains(where: { $0.fingerprint == holder }), try key(holder) == nil {
            throw KeyringError.lostHolder(text, holder, others: matches)
        }
        guard matches.count > 1 else { return first }
        guard let bound = matches.first(where: { $0.fingerprint == holder }) else {
            throw KeyringError.ambiguous(text, matches: matches)
        }
        return bound
    }
}
