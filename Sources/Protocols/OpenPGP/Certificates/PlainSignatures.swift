import Primitives

// Nothing signs a signature's unhashed area, or the way in which its numbers are written. Anyone can therefore make a
// copy that verifies here and that other programs overlook or refuse. The plain form of a signature undoes that.

extension Component {
    func plainSelfSignatures(under primary: PublicKey) -> [Signature] {
        selfSignatures.map { plain($0, under: primary) }
    }

    /// The plain form of one of its verified self-signatures, with the back-signatures that hold.
    func plain(_ signature: Signature, under primary: PublicKey) -> Signature {
        guard let subkey = key, signature.unhashed.last(.embeddedSignature) != nil else {
            return signature.plain(by: primary)
        }
        let subject: [UInt8] = signedBytes(under: primary)
        let consents: [Signature] = backSignatures(in: signature, under: primary)
            .filter { consent in !signature.hashed.contains { $0.body.elementsEqual(consent.packet.body) } }
            .compactMap { try? $0.withPrefix(of: $0.digest(over: subject)).plain(by: subkey) }
        return signature.plain(by: primary, embedding: consents.unique(by: \.identity))
    }
}

extension Signature {
    /// The plain form of a signature that `maker` is known to have made. Its unhashed area holds `consents` and the
    /// maker's name, and nothing else. LibrePGP's version 5 has other rules for numbers, and stays as it is.
    func plain(by maker: PublicKey, embedding consents: [Signature] = []) -> Signature {
        guard version != 5 else { return self }
        var head: Block = packet.body.dropLast(value.count)
        if version != 3, let area = plainUnhashedArea(naming: maker, consents.map(Subpacket.init(embedding:))) {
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

    /// The MPIs of the algorithm-specific fields. Nil if those are anything else.
    var numbers: [[UInt8]]? {
        guard !hasNativeValue else { return nil }
        var fields = Cursor(value)
        let numbers: [[UInt8]]? = try? (0..<(publicKeyAlgorithm.isRSA ? 1 : 2)).map { _ in try fields.mpi() }
        return fields.isAtEnd ? numbers : nil
    }

    /// The bytes of the unhashed area as it came, with any subpackets that parsing has passed over.
    var unhashedSize: Int {
        version == 3 ? 0 : packet.body.count - hashedFields.count - areaLengthWidth - tailSize - value.count
    }

    var hasMalformedUnhashedSubpacket: Bool { unhashedSize != unhashed.flatMap(\.bytes).count }

    private var areaLengthWidth: Int { version == 6 ? 4 : 2 }

    /// The bytes between the unhashed area and the algorithm-specific fields.
    private var tailSize: Int { digestPrefix.count + (version == 6 ? 1 + salt.count : 0) }

    /// Nil if the area is plain already. GnuPG 2.2 and rpm find the maker of a version 4 signature by its key ID.
    private func plainUnhashedArea(naming maker: PublicKey, _ consents: [Subpacket]) -> [UInt8]? {
        let fingerprint = Subpacket(.issuerFingerprint, [maker.version] + maker.fingerprint.bytes)
        let name: Subpacket = version == 6 ? fingerprint : Subpacket(.issuerKeyID, maker.fingerprint.keyID.bytes)
        let present: [[UInt8]] = unhashed.map(\.bytes)
        let isNamed: Bool = (hashed + unhashed).contains { $0.id == name.id && $0.body.elementsEqual(name.body) }
        let isUsual: Bool =
            Set(present).isSubset(of: ([name, fingerprint] + consents).map(\.bytes))
            && Set(present).count == present.count && !hasMalformedUnhashedSubpacket
        return isNamed && isUsual ? nil : ([name] + consents).flatMap(\.bytes)
    }
}
