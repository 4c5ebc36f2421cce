import Glibc
import Platform
import Primitives

/// The files in a store's folder.
struct StoreFiles {
    let folder: Path

    var database: Path { folder / "store.db" }
    var draft: Path { folder / "store.draft" }
    /// An empty file that distinguishes a lost database from one that was never made.
    var marker: Path { folder / "store.mark" }

    /// Makes the marker if it is missing. Every write calls this, in case a crash or a full disk came between making
    /// the database and making the marker.
    func makeMarker() {
        guard (try? !marker.exists() && database.exists()) == true else { return }
        _ = try? File(path: marker.text, flags: O_WRONLY | O_CREAT | O_EXCL)
        try? marker.changeOwner(toThatOf: folder)
    }

    /// Erases the files that a process leaves if it dies while it makes, replaces or destroys the database.
    func eraseLeftovers() throws {
        for leftover in [draft] + draft.sideFiles + database.sideFiles { try leftover.erase() }
    }
}

extension Path {
    var journal: Path { Path(text + "-journal") }
    var writeAheadLog: Path { Path(text + "-wal") }
    /// The files that SQLite may keep beside this database.
    var sideFiles: [Path] { [journal, writeAheadLog, Path(text + "-shm")] }

    /// Whether this journal is no regular file, or names another file, which SQLite would delete after playing it back.
    var isForeignJournal: Bool {
        if isIrregular { return true }
        guard let file = try? File(path: text, flags: O_RDONLY | O_NONBLOCK) else { return false }
        // SQLite ends a journal that names a super-journal with these bytes. A journal starts with the same ones, and
        // a crash may leave nothing but those.
        let magic: [UInt8] = [0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7]
        guard lseek(file.descriptor, -magic.count, SEEK_END) > 0 else { return false }
        return (try? file.readSecret(limit: magic.count))?.constantTimeEquals(magic) == true
    }

    /// Overwrites and removes a regular file, and only removes anything else.
    func erase() throws { if isIrregular { try remove() } else { try overwriteAndRemove() } }

    /// Whether something is there that is not a regular file. It must not be opened: a link may lead to any file of
    /// the user's, and a FIFO waits for its other end.
    var isIrregular: Bool { (entryKind ?? S_IFREG) != S_IFREG }

    /// The final target of this symbolic link, or the link itself if it is dangling. It is nil for any other file.
    var linkTarget: Path? {
        guard entryKind == S_IFLNK else { return nil }
        return (try? resolved()) ?? self
    }
}
