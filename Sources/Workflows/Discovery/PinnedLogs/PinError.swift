import Transparency

/// Why a pinned log was not believed, though all that it said was signed.
package enum PinError: Error {
    case notPinned(LogURL)
    /// The URL is pinned for a log of another origin.
    case otherLog(LogURL, origin: String)
    /// The log's entry 0 is that of another pinned log, whose key sets it would share.
    case copiedVRFKey(of: String)
    /// The log has contradicted itself, and the evidence has been stored.
    case conflict(LogConflict)
    /// The log has left out entries that it showed before, or that are in its tiles.
    case withheld(origin: String, address: String, entries: [Int])
    /// The entry is in the tree under the address, and is not a certificate for it.
    case unusableEntry(origin: String, address: String, index: Int)
    case noValidUserID(origin: String, address: String)
    case changedMeanwhile(LogURL)
}

extension PinError: CustomStringConvertible {
    package var description: String {
        switch self {
        case .notPinned(let url): "no log is pinned at \(url)"
        case .otherLog(let url, let origin):
            "\(url) is pinned for another log, \(origin), so its history is not consistent"
        case .copiedVRFKey(let origin): "this log shows the VRF key of another that you have pinned, \(origin)"
        case .conflict(let conflict): conflict.description
        case .withheld(let origin, let address, let entries):
            "the log \(origin) withholds entries that its tree has for \(address): "
                + entries.map(String.init).joined(separator: ", ")
        case .unusableEntry(let origin, let address, let index):
            "entry \(index) of the log \(origin) is no certificate with a self-signed user ID for \(address)"
        case .noValidUserID(let origin, let address): "no key in the log \(origin) has a valid user ID for \(address)"
        case .changedMeanwhile(let url): "another command has pinned or unpinned \(url) meanwhile"
        }
    }
}
