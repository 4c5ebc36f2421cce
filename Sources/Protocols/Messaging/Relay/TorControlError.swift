import Primitives

/// Why tor did not publish an onion service, or no longer does.
package enum TorControlError: Error, Equatable, CustomStringConvertible {
    /// With the system's words for the cause.
    case unreachable(HostAndPort, String)
    case notTor
    case noUsableLogin
    case unreadableCookie(path: String)
    /// The other side does not know the cookie that it named.
    case wrongCookie
    /// With tor's words.
    case refused(String)
    case timedOut
    case disconnected

    package var description: String {
        switch self {
        case .unreachable(let port, let cause): "cannot reach tor's control port at \(port): \(cause)"
        case .notTor: "the control port does not answer as tor's does"
        case .noUsableLogin: "tor's control port offers no login that cypher can use"
        case .unreadableCookie(let path): "cannot read a cookie of 32 bytes from \(path)"
        case .wrongCookie: "the control port does not know the cookie that it named"
        case .refused(let words): "tor refused: \(words)"
        case .timedOut: "tor did not publish the onion service in time"
        case .disconnected: "tor closed the control connection, which ends the onion service"
        }
    }
}
