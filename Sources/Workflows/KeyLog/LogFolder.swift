import Platform
import Primitives
import Transparency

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
