/// HKDF (RFC 5869), which neither libgcrypt 1.10 nor libsodium 1.0.18 has.
package enum HKDF {
    package static func derive(
        _ algorithm: Hash.Algorithm = .sha256, from secret: some ByteString, salt: some ByteString = [UInt8](),
        info: [UInt8], count: Int
    ) throws -> SecretBytes {
        let rounds: Int = (count + algorithm.digestSize - 1) / algorithm.digestSize
        precondition((1...255).contains(rounds))
        // HMAC pads its key with zeros, so these change nothing. In FIPS mode libgcrypt refuses a short key.
        let padded = SecretBytes(count: max(salt.count, algorithm.digestSize)) { $0.copy(salt) }
        let key: SecretBytes = try Hash(hmac: algorithm, key: padded).update(secret).secretDigest()
        var output: [SecretBytes] = []
        for round in 1...UInt8(rounds) {
            let hash = try Hash(hmac: algorithm, key: key)
            if let previous = output.last { hash.update(previous) }
            output.append(hash.update(info + [round]).secretDigest())
        }
        return SecretBytes(joining: output).prefix(count)
    }
}
