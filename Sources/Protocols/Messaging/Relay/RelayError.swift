import Primitives

/// Why a relay turns a connection away, by the HTTP status that says so.
package enum RelayRefusal: Int, Error, CaseIterable, CustomStringConvertible {
    case badRequest = 400
    case unknownPath = 404
    case channelFull = 409
    case noSuchChannel = 410
    case notWebSocket = 426
    case relayFull = 503

    package var description: String {
        switch self {
        case .badRequest, .unknownPath, .notWebSocket: "the server is no relay for this version of cypher"
        case .channelFull: "the conversation has as many members as the relay allows"
        case .noSuchChannel: "the relay has no such conversation"
        case .relayFull: "the relay is full"
        }
    }
}

/// What goes wrong on the way to a relay, or with it.
package enum RelayError: Error, Equatable, CustomStringConvertible {
    /// This case and the next carry the system's words for the cause.
    case unreachable(HostAndPort, String)
    case noProxy(HostAndPort, String)
    case onionWithoutProxy
    case mistypedOnion
    case notRelay
    case malformedMessage
    case timedOut
    case disconnected

    package var description: String {
        switch self {
        case .unreachable(let relay, let cause): "cannot reach the relay at \(relay): \(cause)"
        case .noProxy(let proxy, let cause): "cannot reach tor's SOCKS port at \(proxy): \(cause)"
        case .onionWithoutProxy: "an onion address can be reached only through tor"
        case .mistypedOnion: "the onion address is mistyped or incomplete"
        case .notRelay: "the server is no relay for this version of cypher"
        case .malformedMessage: "the relay sent a malformed message"
        case .timedOut: "the relay did not answer in time"
        case .disconnected: "the connection to the relay was lost"
        }
    }
}
