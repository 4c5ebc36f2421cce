import Primitives

/// A public key of a kind that OpenSSH takes, in SSH's encoding.
package struct SSHKey: Sendable, Equatable {
    private enum Kind: Equatable {
        case ed25519, rsa
        case ecdsa(Hash.Algorithm)
    }

    /// The name of the key's format, such as `ssh-ed25519`.
    package let type: String
    /// The whole encoding, by which a client names the key (RFC 9987, 5.3).
    package let blob: [UInt8]
    private let kind: Kind

    /// Encodes an EdDSA key (RFC 8709, 4). Fails for Ed448, which OpenSSH lacks, and for a point of the wrong size.
    package init?(_ curve: EdwardsCurve, point: [UInt8]) {
        guard curve == .ed25519, point.count == curve.keySize else { return nil }
        self.init(.ed25519, type: "ssh-ed25519", fields: .string(point))
    }

    /// Encodes an ECDSA key (RFC 5656, 3.1), whose curve decides its hash (6.2.1). Fails for all but NIST's curves, and
    /// for a point of the wrong size.
    package init?(_ curve: WeierstrassCurve, point: [UInt8]) {
        let name: String
        let hash: Hash.Algorithm
        switch curve {
        case .p256: (name, hash) = ("nistp256", .sha256)
        case .p384: (name, hash) = ("nistp384", .sha384)
        case .p521: (name, hash) = ("nistp521", .sha512)
        default: return nil
        }
        guard point.count == 1 + 2 * curve.fieldSize else { return nil }
        self.init(.ecdsa(hash), type: "ecdsa-sha2-\(name)", fields: .string(name) + .string(point))
    }

    /// Encodes an RSA key (RFC 8332, 3). Fails for numbers that are no RSA key.
    package init?(modulus: [UInt8], exponent: [UInt8]) {
        guard (try? RSA.PublicKey(n: modulus, e: exponent)) != nil else { return nil }
        self.init(.rsa, type: "ssh-rsa", fields: .mpint(exponent) + .mpint(modulus))
    }

    private init(_ kind: Kind, type: String, fields: [UInt8]) {
        (self.kind, self.type, blob) = (kind, type, .string(type) + fields)
    }

    /// Returns the algorithm that a request's flags ask for (RFC 9987, 5.6.1). An RSA key without a flag would sign
    /// with SHA-1, and is refused. The flags for RSA say nothing about other keys, for which some clients set them too.
    package func algorithm(for flags: SignatureFlags) throws(SSHError) -> SSHSignatureAlgorithm {
        guard flags.isSubset(of: [.rsaSHA256, .rsaSHA512]) else { throw .unknownFlags }
        switch kind {
        case .ed25519: return SSHSignatureAlgorithm(name: type, hash: nil)
        case .ecdsa(let hash): return SSHSignatureAlgorithm(name: type, hash: hash)
        case .rsa where flags.contains(.rsaSHA256): return SSHSignatureAlgorithm(name: "rsa-sha2-256", hash: .sha256)
        case .rsa where flags.contains(.rsaSHA512): return SSHSignatureAlgorithm(name: "rsa-sha2-512", hash: .sha512)
        case .rsa: throw .sha1
        }
    }
}

/// A way in which a key signs, and the encoding of the result.
package struct SSHSignatureAlgorithm: Sendable {
    let name: String
    /// The hash whose digest is signed, or nil if the key signs the data itself.
    package let hash: Hash.Algorithm?

    /// Encodes a signature of EdDSA (RFC 8709, 6) or RSA (RFC 8332, 3).
    package func signature(_ value: [UInt8]) -> [UInt8] { .string(name) + .string(value) }

    /// Encodes a signature of ECDSA (RFC 5656, 3.1.2).
    package func signature(r: [UInt8], s: [UInt8]) -> [UInt8] { signature(.mpint(r) + .mpint(s)) }
}

/// A key, and the comment by which people know it.
package struct SSHIdentity: Sendable {
    private static let commentLimit: Int = 200
    private static let punctuation: String.UnicodeScalarView = " @.,:+-_<>()".unicodeScalars

    package let key: SSHKey
    let comment: String

    /// `comment` may be anyone's text. It is cut short, and keeps only letters, digits and plain punctuation: a line
    /// end would add a key to `authorized_keys`, and so could a backslash or a quote on the way through a shell.
    package init(_ key: SSHKey, comment: String) {
        let plain: [Unicode.Scalar] = comment.unicodeScalars.prefix(Self.commentLimit).map { scalar in
            let isWord: Bool = scalar.properties.isXIDContinue && !scalar.properties.isDefaultIgnorableCodePoint
            return isWord || Self.punctuation.contains(scalar) ? scalar : "_"
        }
        self.key = key
        self.comment = String(String.UnicodeScalarView(plain))
    }

    /// The key as a line of `authorized_keys` or of a `.pub` file, without the line end.
    package var line: String { "\(key.type) \(Base64.standard.encode(key.blob)) \(comment)" }
}

// The data types of RFC 4251, 5.
extension [UInt8] {
    static func string(_ bytes: [UInt8]) -> [UInt8] { bytes.prefixed(lengthWidth: 4) }
    static func string(_ text: String) -> [UInt8] { string(Array(text.utf8)) }

    /// Encodes an unsigned big-endian number in the fewest bytes of two's complement.
    static func mpint(_ number: [UInt8]) -> [UInt8] {
        let digits: ArraySlice<UInt8> = number.drop { $0 == 0 }
        let sign: [UInt8] = (digits.first ?? 0) < 0x80 ? [] : [0]
        return string(sign + digits)
    }
}
