import OpenPGP
import Platform
import Primitives

// What is kept of a stranger's answer.

extension HTTPClient {
    /// The certificates at `url`, with their self-signatures verified and without any secret that came along.
    func certificates(at url: String) throws -> [Certificate] {
        let response: HTTPResponse = try get(url, limit: 4 << 20)
        guard let body = try response.found(), !body.isEmpty else { return [] }
        do {
            var file: KeyFile = KeyFile()
            try file.read(Intake(MemorySource(body), threads: Resources.system.threads) { _ in })
            let checked: [Result<Certificate, any Error>] = file.certificates.map { parsed in
                Result { try parsed.verified() }
            }
            let good: [Certificate] = checked.compactMap { try? $0.get() }
            guard !good.isEmpty else {
                _ = try checked.first?.get()
                throw KeyringError.noKeysInInput
            }
            return file.revoked(good)
        } catch {
            throw DiscoveryError.unreadableAnswer(host: WebAddress.host(of: response.url), error)
        }
    }
}

extension Certificate {
    /// The keys and the chosen user IDs, with what their owner has signed. Anyone can add the rest, without end.
    func reduced(toUserIDs isKept: (UserID) -> Bool) throws -> Certificate {
        let kept: Certificate = filtered { !$0.selfSignatures.isEmpty && $0.userID.map(isKept) ?? ($0.key != nil) }
        return try Certificate(authenticated: kept.ownPackets.encoded)
    }
}

extension [Certificate] {
    /// Those with a self-signed user ID for `address`, which is in lower case, and with no other user ID.
    func claiming(_ address: String) throws -> [Certificate] {
        try joined().map { try $0.reduced { $0.address == address } }.filter { !$0.userIDs.isEmpty }
    }

    /// The one with this primary key, or else with this signing subkey. Anyone can bind another's key as a subkey,
    /// and only one that signs shows its consent (RFC 9580, 5.2.1.9).
    func named(_ fingerprint: Fingerprint, at time: Time) throws -> Certificate? {
        let all: [Certificate] = joined()
        let match: Certificate? =
            all.first { $0.fingerprint == fingerprint }
            ?? all.first { (try? $0.validated(at: time).signingKey { $0.fingerprint == fingerprint }) != nil }
        return try match?.reduced { _ in true }
    }
}
