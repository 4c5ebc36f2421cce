import Primitives

/// What a user typed to name a key. Matching is exact but for case, and text that is shaped like a fingerprint or a
/// key ID never matches a user ID: anyone can make one that says so.
package enum KeyQuery {
    case handle(KeyHandle)
    case address(String)
    /// A whole user ID, or the name in one.
    case name(String)

    package init(_ text: String) {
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
    package var address: String? {
        switch self {
        case .handle: nil
        case .address(let address): address
        case .name(let text): UserID(text).address
        }
    }

    package func matches(_ userID: UserID) -> Bool {
        switch self {
        case .handle: false
        case .address(let address): userID.hasAddress(address)
        case .name(let name): ([userID.text] + userID.names).contains { UserID.folded($0) == name }
        }
    }
}

extension Certificate {
    /// Returns whether the user ID that `query` matches was the key's at `time`, and has not been revoked since. A
    /// fingerprint always is. So is any name of a key that is invalid as a whole, whose verdict then says why.
    package func answers(to query: String, at time: Time, now: Time) -> Bool {
        let parsed = KeyQuery(query)
        if case .handle = parsed { return true }
        guard let then = try? validated(at: time, now: now),
            let present = try? validated(at: now)
        else { return true }
        return present.userIDs.contains { claim in
            guard parsed.matches(claim.userID) else { return false }
            let lapsedLater: Bool = claim.hasLapsed && then.binds(claim.userID)
            return !claim.isRevoked || lapsedLater
        }
    }
}
