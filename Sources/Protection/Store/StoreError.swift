import Platform

/// The reason why the database could not be used.
package enum StoreError: Error, Equatable, CustomStringConvertible {
    /// The file is missing, cut short or not what it should be.
    case damaged(Path, reason: String)
    /// cypher did not write this journal. The database itself may be intact.
    case foreignJournal(Path)
    /// A later release wrote the file, which has not been touched.
    case newerFormat(Path, version: Int)
    /// Another process did not release its lock in time.
    case busy(Path)
    case readOnly(Path)
    case outOfSpace(Path)
    /// The change was made, unlike after any other error, but a power cut may still undo it.
    case unconfirmed(Path)
    /// The system failed, and the reason is SQLite's message.
    case failed(Path, reason: String)

    package var description: String {
        switch self {
        case .damaged(let file, let reason): "the store's database \(file) is damaged: \(reason)"
        case .foreignJournal(let journal): "cypher did not write the store's journal, so remove \(journal)"
        case .newerFormat(let file, let version):
            "the store \(file) has format \(version), and this cypher reads up to \(Database.formatVersion)"
        case .busy(let file): "another process keeps the store \(file) locked"
        case .readOnly(let file): "the store \(file) is read-only"
        case .outOfSpace(let file): "there is no space left to write the store \(file)"
        case .unconfirmed(let file): "the store \(file) has been changed, but the disk did not confirm it"
        case .failed(let file, let reason): "cannot use the store \(file): \(reason)"
        }
    }
}
