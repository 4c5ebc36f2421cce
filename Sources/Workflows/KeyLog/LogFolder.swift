import Platform
import Primitives
import Transparency

/// The files of a log. Any web server can serve `public`; `private` is for its operator alone.
struct LogFolder {
    let root: Path

    var `private`: Path { root / "private" }
    var `public`: Path { root / "public" }
    var signingKey: Path { `private` / "signing.key" }
    /// The folder of the signing keys that have been replaced and still sign.
    var formerKeys: Path { `private` / "former-keys" }
    /// The signed checkpoint that waits for its witnesses.
    var waitingNote: Path { `private` / "checkpoint" }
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

    func formerKeyFiles() throws -> [Path] {
        try formerKeys.exists() ? formerKeys.entries().filter { $0.hasSuffix(".key") }.map { formerKeys / $0 } : []
    }

    /// Returns the file at a path below `public`, or nil if there is none.
    func published(_ name: String, limit: Int) throws -> [UInt8]? { try contents(of: `public` / name, limit: limit) }

    func publishedNote() throws -> [UInt8]? { try published(Checkpoint.path, limit: SignedNote.sizeLimit) }

    func publishedCheckpoint() throws -> Checkpoint? { try checkpoint(publishedNote()) }

    func waitingCheckpoint() throws -> Checkpoint? {
        try checkpoint(contents(of: waitingNote, limit: SignedNote.sizeLimit))
    }

    private func checkpoint(_ note: [UInt8]?) throws -> Checkpoint? {
        do {
            return try note.map(Checkpoint.init)
        } catch {
            throw LogError.damaged(root, "\(error)")
        }
    }

    private func contents(of file: Path, limit: Int) throws -> [UInt8]? {
        do {
            guard let contents = try FileSource(path: file.text).collect(limit: limit) else {
                throw LogError.damaged(root, "\(file) is too long")
            }
            return [UInt8](revealing: contents)
        } catch let error as SystemError where error.isMissingFile {
            return nil
        }
    }

    /// Writes a file below `public` atomically. It is on the disk when this returns.
    func publish(_ contents: [UInt8], as name: String) throws {
        try (`public` / name).parent.makeFolder(permissions: 0o755, forOwnerOf: `private`)
        try write(contents, to: `public` / name, permissions: 0o644)
    }

    /// What root writes stays with the log's owner, whose server must be able to replace it.
    func write(_ contents: some ByteString, to file: Path, permissions: UInt32 = 0o600) throws {
        try file.write(contents, permissions: permissions)
        try file.changeOwner(toThatOf: `private`)
    }

    /// Clients fall back on the full tile, so its partial ones need not pile up.
    func dropPartialTiles(of tile: Tile) throws {
        let partials: Path = `public` / (tile.path + ".p")
        guard try partials.exists() else { return }
        for name in try partials.entries() { try (partials / name).remove() }
        try partials.remove()
    }
}
