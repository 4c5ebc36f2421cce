import CommandSupport
import Messaging
import Networking

extension MessagingError: Explained {
    package var failure: Failure {
        switch self {
        case .badInvite: failure(.badData, "Copy all of it, from cypher:// to the end.")
        case .unknownVersion: failure(.badData, "Use a cypher as new as the host's.")
        case .notProven:
            failure(.noGoodSignature, "No line was sent. Ask your contact what went wrong, and start anew.")
        case .proofRefused:
            failure(
                .noGoodSignature,
                "No line was sent. Check that their --peer names your key, that their copy is current, and your --key.")
        case .lineTooLong, .fileTooLarge: failure(.badData, "Send it in parts.")
        case .keyExchangeFailed:
            failure(
                .other,
                "Nothing was sent. Someone else may have used the invite, or the relay interferes: ask for a new one.")
        case .noAnswer: failure(.other, "The host may have gone. Ask for a new invite.")
        case .emptyRoom, .tooLate, .denied, .kicked, .undelivered: failure(.other, nil)
        case .roomFull: failure(.other, "Try again when someone has left.")
        case .clocksDiffer: failure(.other, "Set both clocks right, and try again.")
        case .contactLost: failure(.other, "Your last lines may not have arrived.")
        case .hostMisbehaved: failure(.badData, "Do not rely on this room.")
        }
    }
}

private let checkRelay: String = "Check the relay's address, and that 'cypher relay' runs there."

extension RelayRefusal: Explained {
    package var failure: Failure {
        switch self {
        case .badRequest, .notWebSocket:
            failure(.other, "A proxy in front of it must use HTTP/1.1, and pass on the fields Upgrade and Connection.")
        case .tokenNeeded: failure(.other, "Ask whoever runs the relay for the token, and pass --token-file PATH.")
        case .unknownPath: failure(.other, checkRelay)
        case .tooManyConnections: failure(.other, "Leave another conversation, or try again later.")
        case .channelFull: failure(.other, "Try again when someone has left.")
        case .noSuchChannel: failure(.other, "It ends when everyone has left. Ask the host for a new invite.")
        case .relayFull: failure(.other, "Try again later, or use another relay.")
        }
    }
}

extension RelayError: Explained {
    package var failure: Failure {
        switch self {
        case .unreachable, .notRelay: failure(.other, checkRelay)
        case .httpStatus(300..<400, _):
            failure(.other, "cypher follows no redirect. The URL may need wss:// or a path.")
        case .httpStatus(400, _): failure(.other, "Check the URL. A port that expects TLS needs wss://.")
        case .httpStatus(404, _): failure(.other, "Check the path in the relay's URL.")
        case .httpStatus(500..., _):
            failure(.other, "The relay behind it may be down. Try again later, or tell whoever runs it.")
        case .httpStatus: failure(.other, "Check the relay's URL, or ask whoever runs that server.")
        case .noProxy, .onionWithoutProxy:
            failure(.other, "Start tor, or name its port with --socks HOST:PORT. Tor Browser's is 127.0.0.1:9150.")
        case .mistypedOnion: failure(.badData, "Copy it again: it has 56 characters before .onion.")
        case .malformedMessage: failure(.badData, "Tell whoever runs the relay, or use another.")
        case .timedOut, .disconnected:
            failure(.other, "Check the network and that the relay still runs, and try again.")
        }
    }
}

extension TLSClient.Fault: Explained {
    package var failure: Failure {
        switch self {
        case .unreadableAuthorities: failure(.other, "Check CURL_CA_BUNDLE and SSL_CERT_FILE.")
        case .notTLS: failure(.other, "Check the port. A relay with no proxy in front of it has a ws:// URL.")
        case .untrusted: failure(.other, "Check the relay's name and your clock. SSL_CERT_FILE names a private CA.")
        case .failed: failure(.other, "Check the port. The server must offer TLS 1.2 or later.")
        }
    }
}

extension SOCKSError: Explained {
    package var failure: Failure {
        switch self {
        case .notSOCKS, .needsLogin: failure(.other, "Name tor's SocksPort with --socks HOST:PORT.")
        case .failed:
            failure(.other, "Check that tor is online, and that the relay still runs at that address.")
        }
    }
}

extension TorControlError: Explained {
    package var failure: Failure {
        switch self {
        case .unreachable(.socket, _):
            failure(.other, "Check tor's ControlSocket, and join the group that may use it: on Debian, debian-tor.")
        case .unreachable:
            failure(.other, "Start tor with 'ControlPort 9051' and 'CookieAuthentication 1', or pass --tor-control.")
        case .notTor, .wrongCookie: failure(.other, "Name tor's ControlPort or ControlSocket with --tor-control.")
        case .noUsableLogin: failure(.other, "Put 'CookieAuthentication 1' into torrc, and restart tor.")
        case .unreadableCookie: failure(.other, "Join the group that may read it, which on Debian is debian-tor.")
        case .refused, .timedOut, .disconnected: failure(.other, "Check that tor runs and is online, and see its log.")
        }
    }
}
