import Primitives

/// The chunked AEAD of version 2 SEIPD (RFC 9580, 5.13.2) and of LibrePGP's OCB Encrypted Data packet, which differ
/// only in their key, nonce and associated data. Chunks are independent, so any thread may work on any of them.
struct ChunkCipher: Sendable {
    /// The fields that start the packet's body.
    struct Header: Sendable {
        let type: PacketType
        let suite: Ciphersuite
        let sizeOctet: UInt8
        /// The salt of version 2 SEIPD, or LibrePGP's initialization vector.
        let randomField: [UInt8]

        var isLibrePGP: Bool { type == .ocbEncryptedData }
        var chunkSize: Int { 64 << Int(sizeOctet) }
        var bytes: [UInt8] { parameters + randomField }
        fileprivate var parameters: [UInt8] { [isLibrePGP ? 1 : 2] + suite.bytes + [sizeOctet] }
    }

    let header: Header
    private let key: SecretBytes
    private let startingNonce: [UInt8]
    private let associatedData: [UInt8]

    init(_ header: Header, sessionKey: SecretBytes) throws {
        self.header = header
        associatedData = [header.type.encoded] + header.parameters
        let keySize: Int = try header.suite.cipher.primitive().keySize
        guard sessionKey.count == keySize else { throw OpenPGPError.decryptionFailed }
        if header.isLibrePGP {
            (key, startingNonce) = (sessionKey, header.randomField)
        } else {
            let derived: SecretBytes = try HKDF.derive(
                from: sessionKey, salt: header.randomField, info: associatedData,
                count: keySize + header.suite.nonceSize() - 8)
            key = derived.prefix(keySize)
            startingNonce = [UInt8](revealing: derived.dropFirst(keySize)) + 0.bigEndianBytes(8)
        }
    }

    /// `total` is given for the final tag alone: the length of all the plaintext.
    func seal(_ parts: [Block], index: Int, total: Int? = nil) throws -> Block {
        try header.suite.keyed(key).seal(parts, nonce: nonce(index), associatedData: associatedData(index, total))
    }

    func open(_ parts: [Block], index: Int, total: Int? = nil) throws -> Block {
        do {
            return try header.suite.keyed(key).open(
                parts, nonce: nonce(index), associatedData: associatedData(index, total))
        } catch CryptoError.authenticationFailed {
            throw OpenPGPError.decryptionFailed
        }
    }

    /// How many chunks to work on at once. On two cores the other stages already keep both busy.
    func batchSize(cores: Int) -> Int {
        cores > 2 ? max(1, min(cores, 16) * Block.preferredSize / header.chunkSize) : 1
    }

    private func nonce(_ index: Int) -> [UInt8] {
        zip(startingNonce, index.bigEndianBytes(8).leftPadded(to: startingNonce.count)).map(^)
    }

    private func associatedData(_ index: Int, _ total: Int?) -> [UInt8] {
        associatedData + (header.isLibrePGP ? index.bigEndianBytes(8) : []) + (total?.bigEndianBytes(8) ?? [])
    }
}

extension ChunkCipher.Header {
    /// Version 2 SEIPD in chunks of 256 KiB, with a fresh salt.
    init(_ suite: Ciphersuite) {
        self.init(type: .integrityProtectedData, suite: suite, sizeOctet: 12, randomField: Random.bytes(32))
    }

    /// Reads what follows the version octet. GnuPG 2.3 wrote chunks far past the 4 MiB that the RFC allows.
    init(_ type: PacketType, from body: BufferedSource) throws {
        self.type = type
        suite = try Ciphersuite(SymmetricAlgorithm(body.octet()), AEADAlgorithm(body.octet()))
        sizeOctet = try body.octet()
        guard sizeOctet <= (type == .ocbEncryptedData ? 40 : 16) else {
            throw OpenPGPError.malformed("an encrypted packet with an impossible chunk size")
        }
        let nonceSize: Int = try suite.nonceSize()
        randomField = try body.exactly(type == .ocbEncryptedData ? nonceSize : 32)
    }
}
