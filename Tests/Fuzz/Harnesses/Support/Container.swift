import OpenPGP
import Primitives
import TestSupport

/// Encrypts any bytes, packets or not, which the product's own writer cannot. This is how a mutated message gets
/// past the integrity checks. It is written from the specifications and shares only the primitives with the reader.
enum Container: CaseIterable {
    case seipdV1, seipdV2EAX, seipdV2OCB, seipdV2GCM, librePGP

    static let sessionKey = SessionKey(cipher: .aes128, key: "sixteen byte key".secret)

    /// The least that the formats allow.
    private static let chunkSize = 64

    func packet(around contents: [UInt8]) throws -> [UInt8] {
        let packet =
            switch self {
            case .seipdV1: try Self.version1(contents)
            case .seipdV2EAX: try Self.version2(contents, .eax, id: .eax)
            case .seipdV2OCB: try Self.version2(contents, .ocb, id: .ocb)
            case .seipdV2GCM: try Self.version2(contents, .gcm, id: .gcm)
            case .librePGP: try Self.ocbEncryptedData(contents)
            }
        return [packet].encoded.array
    }

    /// RFC 9580, 5.13.1.
    private static func version1(_ contents: [UInt8]) throws -> Packet {
        let hashed = [UInt8](repeating: 1, count: 18) + contents + [0xD3, 0x14]
        let plaintext = Block(hashed + (try Hash(.sha1).update(hashed).digest()))
        return Packet(.integrityProtectedData, [1] + (try CFB(.aes128, key: sessionKey.key).encrypt([plaintext])))
    }

    /// RFC 9580, 5.13.2.
    private static func version2(_ contents: [UInt8], _ mode: AEAD.Mode, id: AEADAlgorithm) throws -> Packet {
        let parameters = [2, SymmetricAlgorithm.aes128.id, id.id, 0]
        let salt = [UInt8](repeating: 1, count: 32)
        let info = [0xD2] + parameters
        let derived = try HKDF.derive(from: sessionKey.key, salt: salt, info: info, count: 16 + mode.nonceSize - 8)
        let chunks = try chunks(of: contents, mode, key: derived.prefix(16), iv: derived.dropFirst(16).array) { _ in
            info
        }
        return Packet(.integrityProtectedData, parameters + salt + chunks)
    }

    private static func ocbEncryptedData(_ contents: [UInt8]) throws -> Packet {
        let parameters = [1, SymmetricAlgorithm.aes128.id, AEADAlgorithm.ocb.id, 0]
        let iv = [UInt8](repeating: 1, count: 7)
        let chunks = try chunks(of: contents, .ocb, key: sessionKey.key, iv: iv) { [0xD4] + parameters + $0 }
        return Packet(.ocbEncryptedData, parameters + iv + 0.bigEndianBytes(8) + chunks)
    }

    /// The sealed chunks and the final tag. `associatedData` is told the octets of a chunk's index.
    private static func chunks(
        of contents: [UInt8], _ mode: AEAD.Mode, key: SecretBytes, iv: [UInt8], associatedData: ([UInt8]) -> [UInt8]
    ) throws -> [UInt8] {
        let cipher = try AEAD(.aes128, mode, key: key)
        let pieces = stride(from: 0, to: contents.count, by: chunkSize).map { contents[$0...].prefix(chunkSize) }
        return try (pieces + [[]]).enumerated().flatMap { number, piece in
            let index = number.bigEndianBytes(8)
            let total = piece.isEmpty ? contents.count.bigEndianBytes(8) : []
            return try cipher.seal([Block(piece)], nonce: iv + index, associatedData: associatedData(index) + total)
                .array
        }
    }
}
