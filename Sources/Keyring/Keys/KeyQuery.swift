import OpenPGP
import Sealing

/// What a user typed to name a key. Matching is exact but for case, and text that is shaped like a fingerprint or a
/// key ID never matches a user ID: anyone can make one that says so.
enum KeyQuery {
    case handle(KeyHandle)
    case address(String)
    /// A whole user ID, or the name in one.
    case name(String)

    init(_ text: String) {
        let userID: UserID = UserID(text)
        if let handle = KeyHandle(parsing: text) {
            self = .handle(handle)
        } else if let address = userID.address, userID.names.isEmpty {
            self = .address(address)
        } else {
            self = .name(text.lowercased())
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
        case .address(let address): userID.address == address
        case .name(let name): ([userID.text] + userID.names).contains { $0.lowercased() == name }
        }
    }
}

extension Snapshot {
    /// Anyone can bind another's key as a subkey, so a certificate whose primary key is named stands alone.
    func keys(matching query: KeyQuery) throws -> [StoredKey] {
        switch query {
        case .address(let address): return try keys(.address(address))
        case .name(let name): return try keys(.name(name))
        case .handle(let handle):
            if case .fingerprint(let fingerprint) = handle, let key = try key(fingerprint) { return [key] }
            let holders: [StoredKey] = try keys(holding: handle)
            let primaries: [StoredKey] = holders.filter { handle.matches($0.fingerprint) }
            return primaries.isEmpty ? holders : primaries
        }
    }

    /// The one of `matches` that `text` means: the only one, or the one that its address is bound to.
    func choose(among matches: [StoredKey], for text: String) throws -> StoredKey {
        guard let first = matches.first else { throw KeyringError.unknownKey(text) }
        guard matches.count > 1 else { return first }
        let holder: Fingerprint? = try KeyQuery(text).address.flatMap(holder)
        guard let bound = matches.first(where: { $0.fingerprint == holder }) else {
            throw KeyringError.ambiguous(text, matches: matches)
        }
        return bound
    }
}
