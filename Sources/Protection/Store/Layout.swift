import Glibc
import Platform
import Primitives

/// The files in a store's folder.
struct Layout {
    let folder: Path

    var database: Path { folder / "store.db" }
    var draft: Path { folder / "store.draft" }
    /// An empty file that tells a lost database from one that was never made.
    var mark: Path { folder / "store.mark" }

    /// Every write calls it, in case a crash or a full disk came between the database and its mark.
    func setMark() {
        guard (try? !mark.exists() && database.exists()) == true else { return }
        _ = try? File(path: mark.text, flags: O_WRONLY | O_CREAT | O_EXCL)
        try? mark.handOver(toOwnerOf: folder)
    }

    /// Erases what a process leaves that dies while it makes, replaces or destroys the database.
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
        isIrregular || (try? File(path: text, flags: O_RDONLY | O_NONBLOCK))?.namesSuperJournal == true
    }

    /// Overwrites and removes a regular file, and only removes anything else.
    func erase() throws {
        if isIrregular { try remove() } else { try overwriteAndRemove() }
    }

    /// Whether something is there that is not a regular file. It must not be opened: a link may lead to any file of
    /// the user's, and a FIFO waits for its other end.
    var isIrregular: Bool {
        var status = stat()
        return lstat(text, &status) == 0 && status.st_mode & S_IFMT != S_IFREG
    }

    /// What this symbolic link leads to in the end, or the link itself if that is nothing. Nil for other files.
    var linkTarget: Path? {
        var status = stat()
        guard lstat(text, &status) == 0, status.st_mode & S_IFMT == S_IFLNK else { return nil }
        return (try? resolved()) ?? self
    }
}

extension File {
    /// The eight bytes with which SQLite ends a journal that names a super-journal.
    private static let superJournalMark: [UInt8] = [0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7]

    var isUnlinked: Bool {
        var status = stat()
        return fstat(descriptor, &status) == 0 && status.st_nlink == 0
    }

    fileprivate var namesSuperJournal: Bool {
        let size = Self.superJournalMark.count
        // A journal starts with the same bytes, and a crash may leave nothing but those.
        guard lseek(descriptor, -size, SEEK_END) > 0 else { return false }
        return (try? readSecret(limit: size))?.constantTimeEquals(Self.superJournalMark) == true
    }
}
