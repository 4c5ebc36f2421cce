import OpenPGP
import Platform
import Primitives
import Store
import Transparency

/// A log of keys, as its operator has it.
///
/// An entry exists once the database has committed it. Its tiles are written after that, and last the checkpoint
/// that shows it to the world. So all that is ever published or signed is a prefix of one list.
package final class KeyLog {
    let folder: LogFolder
    let records: LogRecords

    /// Opens the log in `root` without writing to it.
    package init(in root: Path) throws {
        folder = LogFolder(root: root)
        records = try LogRecords(in: folder)
    }

    /// Makes the keys and entry 0. `origin` must be fit to name a key.
    package static func create(in root: Path, origin: String) throws -> VerifierKey {
        let folder = LogFolder(root: root)
        guard try folder.isFree() else { throw LogError.folderTaken(root) }
        try root.makeFolder(permissions: 0o755)
        let isNew: Bool = try LogRecords.create(in: folder, origin: origin) {
            try folder.signingKey.write(Random.secret(32))
            try folder.vrfKey.write(Random.secret(32))
            return try VRF.SecretKey(seed: folder.seed(folder.vrfKey)).publicKey.leaf
        }
        guard isNew else { throw LogError.folderTaken(root) }
        return try KeyLog(in: root).verifierKey()
    }

    /// Returns the key that the published checkpoint is signed with.
    package func verifierKey() throws -> VerifierKey { try withWriteLock { try signer().verifier } }

    /// Replaces the signing key, and signs the same tree again.
    package func rotateKey() throws -> VerifierKey {
        try withWriteLock {
            try folder.signingKey.write(Random.secret(32))
            return try signer().verifier
        }
    }

    /// Runs `body` as the log's only writer, between two calls of `publish`. The first finishes what a crash has cut
    /// short, and refuses a database that has lost entries.
    func withWriteLock<Value>(_ body: () throws -> Value) throws -> Value {
        try folder.private.withLock {
            try publish()
            let value: Value = try body()
            try publish()
            return value
        }
    }

    /// Returns whether the database has exactly the entries that the published checkpoint covers.
    func isPublished() throws -> Bool {
        let published: Checkpoint? = try folder.publishedCheckpoint()
        return try records.read { try records.head(size: records.size()) } == published?.head
    }

    /// Returns the VRF key after checking it against entry 0. Under another key, entries would go where no client looks.
    func vrfKey() throws -> VRF.SecretKey {
        let key = try VRF.SecretKey(seed: folder.seed(folder.vrfKey))
        guard try records.read({ try records.leaf(0) }) == key.publicKey.leaf else {
            throw LogError.damaged(folder.root, "\(folder.vrfKey) is not the key in entry 0")
        }
        return key
    }

    private func signer() throws -> NoteSigner {
        try NoteSigner(name: records.read(records.origin), seed: folder.seed(folder.signingKey))
    }

    /// Writes the missing tiles and then the checkpoint. A checkpoint that is up to date is left alone, with any
    /// cosignatures that have been added to it.
    private func publish() throws {
        let signer: NoteSigner = try signer()
        let published: Checkpoint? = try folder.publishedCheckpoint()
        try records.read {
            let head: TreeHead = try records.head(size: records.size())
            if let published {
                guard published.head.size <= head.size, try records.head(size: published.head.size) == published.head
                else { throw LogError.wouldFork(folder.root) }
                if published.head == head, (try? published.note.isSigned(by: signer.verifier)) == true { return }
            }
            let tiles: [Tile] = Tile.all(after: published?.head.size ?? 0, upTo: head.size)
            for tile in tiles { try folder.publish(tile.contents(from: records, entry: records.leaf), as: tile.path) }
            try folder.publish(Checkpoint(head, signedBy: signer).note.bytes, as: Checkpoint.path)
            for tile in tiles where tile.isFull { try folder.dropPartialTiles(of: tile) }
        }
    }
}

/// Why a log's folder could not be used, or a certificate was not added.
package enum LogError: Error, CustomStringConvertible {
    case folderTaken(Path)
    case noLog(Path)
    case newerFormat(Path)
    case damaged(Path, String)
    /// The published checkpoint is not of the entries that the database has.
    case wouldFork(Path)
    case unusable(Path, StoreError)

    case noAddress(Fingerprint)
    case revocationOfUnknownKey(KeyHandle?)
    case addressFull(String)

    package var description: String {
        switch self {
        case .folderTaken(let folder): "\(folder) is not empty"
        case .noLog(let folder): "there is no log in \(folder)"
        case .newerFormat(let folder): "a newer cypher made the log in \(folder)"
        case .damaged(let folder, let reason): "the log in \(folder) is damaged: \(reason)"
        case .wouldFork(let folder): "the log in \(folder) has published a checkpoint that its entries do not lead to"
        case .unusable(let folder, let cause): "cannot use the log in \(folder): \(cause)"
        case .noAddress(let key): "\(key) has no valid user ID with an e-mail address"
        case .revocationOfUnknownKey(let handle):
            "no key in the log has made this revocation\(handle.map { " of \($0)" } ?? "")"
        case .addressFull(let address): "the log has as much for \(address) as one answer can carry"
        }
    }
}

/// The files of a log. Any web server can serve `public`; nothing else may leave the machine.
struct LogFolder {
    let root: Path

    var `private`: Path { root / "private" }
    var `public`: Path { root / "public" }
    var signingKey: Path { `private` / "signing.key" }
    var vrfKey: Path { `private` / "vrf.key" }

    /// Returns whether the folder holds nothing but what an interrupted `log init` leaves.
    func isFree() throws -> Bool {
        try !root.exists() || root.entryCount() == root.entries().count { root / $0 == `private` }
    }

    func seed(_ file: Path) throws -> SecretBytes {
        guard let seed = try File(path: file.text).readSecret(limit: 32), seed.count == 32 else {
            throw LogError.damaged(root, "\(file) is not 32 bytes long")
        }
        return seed
    }

    /// Returns the file at a path below `public`, or nil if there is none.
    func published(_ name: String, limit: Int) throws -> [UInt8]? {
        do {
            guard let contents = try FileSource(path: (`public` / name).text).collect(limit: limit) else {
                throw LogError.damaged(root, "\(`public` / name) is too long")
            }
            return [UInt8](revealing: contents)
        } catch let error as SystemError where error.isMissingFile {
            return nil
        }
    }

    func publishedNote() throws -> [UInt8]? { try published(Checkpoint.path, limit: SignedNote.sizeLimit) }

    func publishedCheckpoint() throws -> Checkpoint? {
        do {
            return try publishedNote().map(Checkpoint.init)
        } catch let error as ProofError {
            throw LogError.damaged(root, "\(error)")
        }
    }

    /// Writes a file below `public` atomically. It is on the disk when this returns.
    func publish(_ contents: [UInt8], as name: String) throws {
        try (`public` / name).parent.makeFolder(permissions: 0o755)
        try (`public` / name).write(contents, permissions: 0o644)
    }

    /// Clients fall back on the full tile, so its partial ones need not pile up.
    func dropPartialTiles(of tile: Tile) throws {
        let partials: Path = `public` / (tile.path + ".p")
        guard try partials.exists() else { return }
        for name in try partials.entries() { try (partials / name).remove() }
        try partials.remove()
    }
}
