import Primitives

/// The time between two changes of key. Its master key is held only until the chains have been derived from it.
struct Epoch {
    /// The number of frames that a replay window looks back.
    static let replayWindow: UInt64 = 64

    let number: UInt32
    let master: SecretBytes

    /// Returns the chain of the host's broadcasts, whose sequence goes on from the last epoch's.
    func chain(ofHost host: MemberID, from position: UInt64) throws -> Chain {
        Chain(try master.key(for: "room chain", number.bigEndianBytes(4) + host.bytes), from: position)
    }

    /// Returns the chain of one guest's frames. It includes `pairwise`, so no other guest can read or forge them.
    func chain(ofGuest guest: MemberID, pairwise: SecretBytes) throws -> Chain {
        Chain(
            try SecretBytes(joining: [master, pairwise]).key(for: "room chain", number.bigEndianBytes(4) + guest.bytes))
    }

    /// Returns the secret that binds the next master key to this one, without revealing this one.
    func link() throws -> SecretBytes { try master.key(for: "room link") }
}

/// A master key, encrypted to one member's X25519 key from a new one of the host's.
package struct WrappedKey {
    /// The nonce can be fixed, because a wrapping key is used once.
    private static let nonce: [UInt8] = [UInt8](repeating: 0, count: ChaCha20Poly1305.nonceSize)

    let hostKey: [UInt8]
    let memberKey: [UInt8]
    private let sealed: [UInt8]

    /// Wraps the epoch's master key. It also returns the secret that only the host and this member share in that epoch.
    static func wrap(_ epoch: Epoch, from host: ExchangeKey, to memberKey: [UInt8], link: SecretBytes) throws
        -> (key: WrappedKey, pairwise: SecretBytes)
    {
        let context: [UInt8] = epoch.number.bigEndianBytes(4) + host.publicKey + memberKey
        let (cipher, pairwise) = try keys(from: host.shared(with: memberKey), link, context)
        let sealed: [UInt8] = cipher.seal(epoch.master, nonce: nonce, associatedData: context)
        return (WrappedKey(hostKey: host.publicKey, memberKey: memberKey, sealed: sealed), pairwise)
    }

    func unwrap(epoch number: UInt32, with member: ExchangeKey, link: SecretBytes) throws
        -> (epoch: Epoch, pairwise: SecretBytes)
    {
        let context: [UInt8] = number.bigEndianBytes(4) + hostKey + memberKey
        let (cipher, pairwise) = try Self.keys(from: member.shared(with: hostKey), link, context)
        let master: SecretBytes = try cipher.openSecret(sealed, nonce: Self.nonce, associatedData: context)
        return (Epoch(number: number, master: master), pairwise)
    }

    var encoded: [UInt8] { hostKey + memberKey + sealed }

    private static func keys(from shared: SecretBytes, _ link: SecretBytes, _ context: [UInt8]) throws
        -> (ChaCha20Poly1305, SecretBytes)
    {
        let secret = SecretBytes(joining: [link, shared])
        return (
            try ChaCha20Poly1305(key: secret.key(for: "room wrap", context)), try secret.key(for: "room pair", context)
        )
    }
}

extension WrappedKey {
    init(_ cursor: inout Cursor) throws {
        self.init(
            hostKey: try cursor.bytes(keySize), memberKey: try cursor.bytes(keySize),
            sealed: try cursor.bytes(keySize + ChaCha20Poly1305.tagSize))
    }
}
