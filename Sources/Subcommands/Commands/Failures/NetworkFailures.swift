import CommandSupport
import Discovery
import Keyring
import Platform
import Terminal

extension Helper {
    static let reinstall: String = "Install cypher again: its helpers come with it."
}

extension Helper.Missing: Explained {
    package var failure: Failure { failure(.other, Helper.reinstall) }
}

extension HTTPError: Explained {
    package var failure: Failure {
        switch reason {
        case .unknownHost, .beyondProxy, .failed, .timedOut:
            failure(.other, "Check the name, the network and any proxy variables, or try again later.")
        case .proxy: failure(.other, "Check https_proxy, http_proxy and all_proxy.")
        case .untrusted:
            failure(.other, "Someone may be in between. If the server has its own CA, name that in SSL_CERT_FILE.")
        case .tooLarge, .unsafeRedirect, .tooManyRedirects: failure(.badData, "Tell whoever runs that server.")
        case .status: failure(.other, "Try again later, or tell whoever runs that server.")
        }
    }
}

extension DiscoveryError: Explained {
    static let nameKeyserver: String = "Pass --keyserver URL, or run 'cypher config set keyserver URL'."

    package var failure: Failure {
        switch self {
        case .nowhereToAsk: failure(.missingArgument, "Only a keyserver can look that up. \(Self.nameKeyserver)")
        case .notFound: failure(.missingInput, "Ask its owner for the certificate, or name a keyserver that has it.")
        case .unreachableDomain: failure(.missingInput, "Check the address, the network and any proxy variables.")
        case .severalKeys(_, _, let keys):
            failure(
                .ambiguous, choices: keys.prefix(Console.mostListed).map(\.description),
                "Anyone may have put them there. Ask the owner for the fingerprint, and fetch that.")
        case .keyChanged(_, let old, let new):
            failure(
                .other, choices: old.map { "old  \($0)" } + new.map { "new  \($0)" },
                "Compare the new fingerprint with its owner. If it is theirs, run this again with --accept-change.")
        case .wrongKey, .unreadableAnswer: failure(.badData, "Nothing was stored. Ask its owner for the certificate.")
        }
    }
}
