import Platform
import Primitives

/// One request to `cypher-tpm`, or its reply. On the pipe it is the kind's byte, then the three fields, each behind
/// a two-byte length.
package struct TPMMessage {
    package enum Kind: UInt8 {
        /// Make a key with the authorization `secret`. The reply has its `blob` and `point`.
        case createKey = 1
        /// The same, for a key that the TPM's lockout does not count for.
        case createBindingKey
        /// ECDH between `blob`, with the authorization `secret`, and `point`. The reply has X as its `secret`.
        case agree
        /// Give `blob` another authorization. `secret` is the old one and then the new one, of the same length.
        /// The reply has the key's `blob` and `point`.
        case reauthorize

        case done = 64
        case wrongAuthorization
        case otherChip
        case lockedOut
        /// These two have the reason as text in `blob`.
        case absent, refused
    }

    private static let lengthWidth: Int = 2

    package let kind: Kind
    package let secret: SecretBytes
    package let blob: [UInt8]
    /// A P-256 point, uncompressed.
    package let point: [UInt8]

    package init(_ kind: Kind, secret: SecretBytes = SecretBytes([UInt8]()), blob: [UInt8] = [], point: [UInt8] = []) {
        (self.kind, self.secret, self.blob, self.point) = (kind, secret, blob, point)
    }

    /// Nil if the pipe ends, or holds something else.
    package init?(from pipe: File) throws {
        func next(_ count: Int) throws -> SecretBytes? {
            var filled: Int = 0
            let bytes = try SecretBytes(count: count) { filled = try pipe.fill($0) }
            return filled == count ? bytes : nil
        }
        func field() throws -> SecretBytes? {
            guard var length = try next(Self.lengthWidth).map({ Cursor($0) }) else { return nil }
            return try next(length.length(width: Self.lengthWidth))
        }
        guard let kind = try next(1)?.block.first.flatMap(Kind.init), let secret = try field(), let blob = try field(),
            let point = try field()
        else { return nil }
        self.init(kind, secret: secret, blob: [UInt8](revealing: blob), point: [UInt8](revealing: point))
    }

    package func write(to pipe: File) throws {
        var parts: [any ByteString] = [[kind.rawValue]]
        for field in [secret, blob, point] as [any ByteString] {
            guard field.count <= UInt16.max else { throw CryptoError.invalidKey }
            parts += [field.count.bigEndianBytes(Self.lengthWidth), field]
        }
        try pipe.write(SecretBytes(joining: parts))
    }
}
