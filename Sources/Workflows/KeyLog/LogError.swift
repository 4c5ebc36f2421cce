import OpenPGP
import Platform
import Store

/// Why a log's folder could not be used, or a certificate was not added. Escape it before showing it.
package enum LogError: Error {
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
}

extension LogError: CustomStringConvertible {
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
