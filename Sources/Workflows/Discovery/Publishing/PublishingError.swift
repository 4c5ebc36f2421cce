import OpenPGP

/// Why a certificate was not published.
package enum PublishingError: Error, CustomStringConvertible {
    /// The reason is the server's own text.
    case refused(by: String, reason: String)
    case noAddress(Fingerprint)
    case notInLog(Fingerprint)
    /// The log has taken the update, and its answers do not have it.
    case notShown(by: String, isWaiting: Bool)
    case unreadableFile(String, any Error)

    /// Takes the first line of what a server has said, as far as it is worth showing.
    init(refusalBy server: String, saying text: String) {
        self = .refused(by: server, reason: String(text.prefix { !$0.isNewline }.unicodeScalars.prefix(200)))
    }

    package var description: String {
        switch self {
        case .refused(let server, let reason): "\(server) has refused the certificate: \(reason)"
        case .noAddress(let key): "\(key) has no valid address that a Web Key Directory can hold"
        case .notInLog(let key): "no pinned log lists \(key), and only a log's operator can add a key"
        case .notShown(let log, let isWaiting):
            "\(log) has taken the certificate, but "
                + (isWaiting ? "waits for its witnesses" : "does not show all of it")
        case .unreadableFile(let path, let error): "\(path) is there already, and cannot be merged with: \(error)"
        }
    }
}
