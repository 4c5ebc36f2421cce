import Glibc
import Platform
import Primitives

/// The random file that ties a store to one machine. It is named by a digest of itself, so that a reseal can write
/// the next one beside it, and so that damage to it is told from damage to the store.
struct DeviceSecret {
    private static let count: Int = 32
    private static let idSize: Int = 16

    let secret: SecretBytes
    let id: [UInt8]

    init(_ secret: SecretBytes = Random.secret(count)) throws {
        self.secret = secret
        id = [UInt8](
            revealing: try HKDF.derive(from: secret, info: Array("cypher device ID v1".utf8), count: Self.idSize))
    }

    static func load(id: [UInt8], from home: Home) throws -> DeviceSecret {
        let file: Path = file(id: id, in: home)
        do {
            // A FIFO would otherwise wait for a writer.
            let opened = try File(path: file.text, flags: O_RDONLY | O_NONBLOCK)
            guard let device = try opened.readSecret(limit: count).map(DeviceSecret.init),
                device.id == id
            else { throw SealingError.damaged(.deviceSecret(file)) }
            return device
        } catch let error as SystemError where error.isMissingFile {
            throw SealingError.deviceSecretMissing(file)
        }
    }

    static func file(id: [UInt8], in home: Home) -> Path {
        home.deviceFolder / "\(id.hex).secret"
    }

    /// The file is on the disk when this returns. It belongs to the store's owner, even if root has written it.
    func save(in home: Home) throws {
        let file = Self.file(id: id, in: home)
        try home.deviceFolder.makePrivateFolder(forOwnerOf: home.storeFolder)
        try file.write(secret)
        try file.handOver(toOwnerOf: home.storeFolder)
    }

    /// The authorization of enclave keys: from the stretched passphrase, or from the device secret alone.
    func authorization(stretchedPassphrase: SecretBytes? = nil) throws -> SecretBytes {
        try HKDF.derive(
            from: stretchedPassphrase ?? SecretBytes([UInt8]()), salt: secret,
            info: Array("cypher authorization v1".utf8), count: Self.count)
    }
}
