import Primitives

// What is kept of a certificate that a server or a log publishes.

extension Certificate {
    /// The keys and the chosen user IDs, with what their owner and their designated revokers have signed. Anyone can
    /// add the rest, without end. Pending afterwards are a few revocations that a later copy may make count.
    package func reduced(toUserIDs isKept: (UserID) -> Bool) -> Certificate {
        let dropped: [Signature] = components.filter { $0.userID.map(isKept) == false }.flatMap(\.selfSignatures)
        let ofOtherParts: [Signature] = (dropped + pendingRevocations)
            .filter { $0.type.isRevocation && $0.type != .keyRevocation && $0.mayBeBy(fingerprint) }
        let likeliestFirst: [Signature] = (uncheckedRevocations + pendingRevocationsByRevokers + fittingRevocations)
            .unique(by: \.packet.identity)
        return filtered { !$0.selfSignatures.isEmpty && $0.userID.map(isKept) ?? ($0.key != nil) }
            .withoutForeignPackets.with(pending: Array(likeliestFirst.prefix(256)) + ofOtherParts.prefix(64))
    }

    /// Whether the policy accepts a user ID with `address`, and that is not revoked. The key
    /// itself may be revoked or expired.
    package func hasValidUserID(for address: String, at time: Time) -> Bool {
        (try? validated(at: time))?.binds(address: address) ?? false
    }
}

extension [Certificate] {
    /// Those with a self-signed user ID for `address`, and with no other user ID.
    package func claiming(_ address: String) -> [Certificate] {
        joined().map { $0.reduced { $0.hasAddress(address) } }.filter { !$0.userIDs.isEmpty }
    }

    /// The one with this primary key, or else with this subkey's consent. Anyone can bind another's key as a subkey
    /// (RFC 9580, 5.2.1.9).
    package func named(_ fingerprint: Fingerprint) -> Certificate? {
        let all: [Certificate] = joined()
        let match: Certificate? =
            all.first { $0.fingerprint == fingerprint }
            ?? all.first { certificate in
                certificate.keys.contains { $0.fingerprint == fingerprint && certificate.hasConsent(of: $0) }
            }
        return match?.reduced { _ in true }
    }
}
