import Glibc
import Platform
import Primitives

/// The folders of a user's store and its device secret. They are separate, so that a copy of one lacks the other.
package struct Home: Sendable {
    package let storeFolder: Path
    package let deviceFolder: Path
    /// The folder for public data that can be downloaded again, or nil if the environment names none.
    package let cacheFolder: Path?

    /// Uses `CYPHER_HOME`, or else the folders of the XDG Base Directory Specification.
    package static func standard(environment: (String) throws -> String? = ThisProcess.variable) throws -> Home {
        if let folder = try environment("CYPHER_HOME") { return Home(folder: folder) }
        func folder(_ variable: String, otherwise fallback: String) throws -> Path {
            if let base = try environment(variable), base.hasPrefix("/") { return Path(base) / "cypher" }
            guard let home = try environment("HOME") else { throw SealingError.noHome }
            return Path(home) / fallback / "cypher"
        }
        return Home(
            storeFolder: try folder("XDG_DATA_HOME", otherwise: ".local/share"),
            deviceFolder: try folder("XDG_STATE_HOME", otherwise: ".local/state"),
            cacheFolder: try? folder("XDG_CACHE_HOME", otherwise: ".cache"))
    }
}

extension Home {
    package init(folder: String) {
        let root = Path(folder)
        self.init(storeFolder: root / "store", deviceFolder: root / "device", cacheFolder: root / "cache")
    }
}

/// The random file that ties a store to one machine. It is named after a digest of its contents, so that a reseal can
/// write the next one beside it, and damage to it can be distinguished from damage to the store.
struct DeviceSecret {
    private static let size: Int = 32
    private static let idSize: Int = 16

    let secret: SecretBytes
    let id: [UInt8]

    init(_ secret: SecretBytes = Random.secret(size)) throws {
        self.secret = secret
        id = [UInt8](
            revealing: try HKDF.derive(from: secret, info: Array("cypher device ID v1".utf8), count: Self.idSize))
    }

    static func load(id: [UInt8], from home: Home) throws -> DeviceSecret {
        let file: Path = file(id: id, in: home)
        do {
            // A FIFO would otherwise wait for a writer.
            let opened = try File(path: file.text, flags: O_RDONLY | O_NONBLOCK)
            let device: DeviceSecret? = try opened.readSecret(limit: size).map(DeviceSecret.init)
            guard let device, device.id == id else { throw SealingError.damaged(.deviceSecret(file)) }
            return device
        } catch let error as SystemError where error.isMissingFile {
            throw SealingError.deviceSecretMissing(file)
        }
    }

    static func file(id: [UInt8], in home: Home) -> Path { home.deviceFolder / "\(id.hex).secret" }

    /// The file is on the disk when this returns. It belongs to the store's owner, even if root has written it.
    func save(in home: Home) throws {
        let file = Self.file(id: id, in: home)
        try home.deviceFolder.makePrivateFolder(forOwnerOf: home.storeFolder)
        try file.write(secret)
        try file.changeOwner(toThatOf: home.storeFolder)
    }

    /// Derives the authorization of enclave keys from the device secret and, if there is one, the stretched passphrase.
    func authorization(stretchedPassphrase: SecretBytes? = nil) throws -> SecretBytes {
        try HKDF.derive(
            from: stretchedPassphrase ?? SecretBytes([UInt8]()), salt: secret,
            info: Array("cypher authorization v1".utf8), count: Self.size)
    }
}
