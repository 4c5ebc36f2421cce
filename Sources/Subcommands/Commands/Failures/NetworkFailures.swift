import CommandSupport
import Discovery
import KeyLog
import Keyring
import Platform
import Terminal
import Transparency

extension Helper.Missing: Explained {
    package var failure: Failure { failure(.other, "Install cypher again: its helpers come with it.") }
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

extension ProofError: Explained {
    package var failure: Failure {
        let distrust = "The server, or someone in between, may be lying. Tell the log's operator."
        return switch self {
        case .malformed(.verifierKey, _): failure(.badData, "Copy the whole key from the log's operator.")
        case .malformed, .notAKeyLog: failure(.badData, "Nothing was verified. Check the file or the URL.")
        case .unsupportedKey: failure(.unsupportedAlgorithm, "Use the Ed25519 key of that log or witness.")
        case .notSigned, .wrongOrigin:
            failure(.noGoodSignature, "If the log has a new key, get that from its operator and not from the server.")
        case .tooFewWitnesses(_, let named, let needed) where needed > named:
            failure(.noGoodSignature, "Name more witnesses with --witness, or lower --quorum.")
        case .tooFewWitnesses: failure(.noGoodSignature, "Try again later: witnesses may not have seen it yet.")
        case .badSignature, .notIncluded, .wrongTiles, .missingTile, .wrongAddress: failure(.noGoodSignature, distrust)
        }
    }
}

extension PinError: Explained {
    package var failure: Failure {
        switch self {
        case .notPinned: failure(.missingInput, "'cypher log list' shows the pinned logs.")
        case .otherLog(let url, _): failure(.other, "If that log has ended, run 'cypher log unpin \(url)' first.")
        case .copiedVRFKey: failure(.noGoodSignature, "One of the two has copied it. Tell their operators.")
        case .conflict(let conflict):
            failure(
                .noGoodSignature, choices: ["seen  \(conflict.earlier.summary)", "now   \(conflict.later.summary)"],
                "Both are kept: show 'cypher log evidence' to the operator. 'cypher log unpin' forgets the old one.")
        case .withheld: failure(.noGoodSignature, "It may be hiding a key or a revocation. Tell the log's operator.")
        case .unusableEntry, .noValidUserID: failure(.badData, "Nothing was stored. Tell the log's operator.")
        case .changedMeanwhile: failure(.other, "Run the command again.")
        }
    }
}

extension LogError: Explained {
    package var failure: Failure {
        let restore = "Restore the log's latest backup. If that lacks entries, start a log of another origin."
        return switch self {
        case .folderTaken:
            failure(.outputExists, "Name a new folder. If this is a log, 'cypher log key' shows its key.")
        case .noLog: failure(.missingInput, "'cypher log init' makes one.")
        case .newerFormat: failure(.other, "Install a newer cypher. The log has not been touched.")
        case .damaged, .wouldFork: failure(.badData, restore)
        case .unusable: failure(.other, "Check the disk and the folder's permissions, then run the command again.")
        case .noAddress: failure(.badData, "A log finds keys by address. Its owner can add one: 'cypher userid add'.")
        case .revocationOfUnknownKey: failure(.missingInput, "Add the certificate along with its revocation.")
        case .addressFull: failure(.badData, "Nothing was added.")
        }
    }
}

extension Checkpoint {
    fileprivate var summary: String { "size \(head.size), root \(head.root)" }
}
