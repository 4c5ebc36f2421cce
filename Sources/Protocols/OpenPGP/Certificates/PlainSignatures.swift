import Primitives

// Nothing signs a signature's unhashed area, or the way in which its numbers are written. Anyone can therefore make a
// copy that verifies here and that other programs overlook or refuse. The plain form of a signature undoes that.

extension Component {
    func plainSelfSignatures(under primary: PublicKey) -> [Signature] {
        selfSignatures.map { plain($0, under: primary) }
    }

    /// Returns the plain form of one of the verified self-signatures, with its valid back-signatures.
    func plain(_ signature: Signature, under primary: PublicKey) -> Signature {
        guard let subkey = key, signature.unhashed.last(.embeddedSignature) != nil else {
            return signature.plain(by: primary)
        }
        let subject: [UInt8] = signedBytes(under: primary)
        let unhashed: [Signature] = backSignatures(in: signature, under: primary).filter { embedded in
            !signature.hashed.contains { $0.body.elementsEqual(embedded.packet.body) }
        }
        let repaired: [Signature] = unhashed.compactMap { try? $0.withPrefix(of: $0.digest(over: subject)) }
        return signature.plain(by: primary, embedding: repaired.map { $0.plain(by: subkey) }.unique(by: \.identity))
    }
}

extension Signature {
    /// Returns the plain form of a signature that `issuer` is known to have made. Its unhashed area holds the issuer
    /// and `backSignatures`, and nothing else. LibrePGP's version 5 has other rules for numbers, and stays as it is.
    func plain(by issuer: PublicKey, embedding backSignatures: [Signature] = []) -> Signature {
        guard version != 5 else { return self }
        var head: Block = packet.body.dropLast(value.count)
        if version != 3, let area = plainUnhashedArea(naming: issuer, backSignatures.map(Subpacket.init(embedding:))) {
            guard area.count <= UInt16.max else { return self }
            head = Block(joining: [hashedFields, area.prefixed(lengthWidth: areaLengthWidth), head.suffix(tailSize)])
        }
        let body = Block(joining: [head, plainValue])
        return body.elementsEqual(packet.body) ? self : (try? Signature(body)) ?? self
    }

    /// The algorithm-specific fields, with each MPI as RFC 9580, 3.2 writes it.
    var plainValue: [UInt8] { numbers?.flatMap(MPI.encode) ?? [UInt8](revealing: value) }

    /// Whether the algorithm-specific fields are one octet string, and no MPIs.
    var hasNativeValue: Bool { publicKeyAlgorithm == .ed25519 || publicKeyAlgorithm == .ed448 }

    /// The MPIs of the algorithm-specific fields, or nil if those fields are anything else.
    var numbers: [[UInt8]]? {
        guard !hasNativeValue else { return nil }
        var fields = Cursor(value)
        let numbers: [[UInt8]]? = try? (0..<(publicKeyAlgorithm.isRSA ? 1 : 2)).map { _ in try fields.mpi() }
        return fields.isAtEnd ? numbers : nil
    }

    /// The size of the unhashed area as it came, with any subpackets that parsing has passed over.
    var unhashedSize: Int {
        version == 3 ? 0 : packet.body.count - hashedFields.count - areaLengthWidth - tailSize - value.count
    }

    var hasMalformedUnhashedSubpacket: Bool { unhashedSize != unhashed.flatMap(\.bytes).count }

    private var areaLengthWidth: Int { version == 6 ? 4 : 2 }

    /// The size of what lies between the unhashed area and the algorithm-specific fields.
    private var tailSize: Int { digestPrefix.count + (version == 6 ? 1 + salt.count : 0) }

    /// Returns nil if the area is plain already. GnuPG 2.2 and rpm find a version 4 signature's issuer by its key ID.
    private func plainUnhashedArea(naming issuer: PublicKey, _ backSignatures: [Subpacket]) -> [UInt8]? {
        let fingerprint = Subpacket(.issuerFingerprint, [issuer.version] + issuer.fingerprint.bytes)
        let name: Subpacket = version == 6 ? fingerprint : Subpacket(.issuerKeyID, issuer.fingerprint.keyID.bytes)
        let present: [[UInt8]] = unhashed.map(\.bytes)
        let namesIssuer: Bool = (hashed + unhashed).contains { $0.id == name.id && $0.body.elementsEqual(name.body) }
        let holdsOnlyExpected: Bool = Set(present).isSubset(of: ([name, fingerprint] + backSignatures).map(\.bytes))
        let hasRepeats: Bool = Set(present).count != present.count
        let isPlain: Bool = namesIssuer && holdsOnlyExpected && !hasRepeats && !hasMalformedUnhashedSubpacket
        return isPlain ? nil : ([name] + backSignatures).flatMap(\.bytes)
    }
}
