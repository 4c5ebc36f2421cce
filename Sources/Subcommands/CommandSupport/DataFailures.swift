import OpenPGP
import Primitives
import Profiles

private let askAgain: String = "Ask for a new copy, best as a file."

extension OpenPGPError: Explained {
    package var failure: Failure {
        switch self {
        case .malformed, .truncated: failure(.badData, askAgain)
        case .unexpected(let found, _): failure(.badData, found.hint)
        case .unsupportedAlgorithm, .unsupportedVersion:
            failure(.unsupportedAlgorithm, "Ask the sender for one that follows RFC 9580.")
        case .overLimit(.decompressedSize): failure(.badData, "If you expect that much, pass --max-decompressed SIZE.")
        case .overLimit(.intendedRecipients):
            failure(.badData, "Sign the data first and encrypt that, or write to fewer at once.")
        case .overLimit: failure(.badData, "Real data stays far below this limit. \(askAgain)")
        case .noIntegrityProtection: failure(.cannotDecrypt, "Ask the sender to encrypt it with a current program.")
        case .decryptionFailed: failure(.cannotDecrypt, askAgain)
        case .noSecretKey: failure(.cannotDecrypt, "Import that secret key, or send your certificate to the sender.")
        case .passwordNeeded: failure(.cannotDecrypt, "Put the password in a file, and pass --password-file PATH.")
        case .wrongMessagePassword: failure(.cannotDecrypt, "Check the password with the sender.")
        case .wrongKeyPassword: failure(.locked, "This is the password that the key was exported with.")
        case .cannotEncrypt(_, let problem): failure(problem.status(else: .cannotEncrypt), problem.recipientHint)
        case .cannotSign(let key, let problem): failure(problem.status(else: .cannotSign), problem.ownerHint(key))
        case .lockedKey: failure(.locked, "Name a file that holds its password, with --with-key-password.")
        case .cannotCertify: failure(.cannotCertify, "Use a current key whose secret primary key is at hand.")
        case .damagedSecretKey: failure(.cannotDecrypt, "Import that secret key again, from a backup.")
        case .noKeysInInput: failure(.badData, "Ask its owner for a new copy.")
        case .severalMessages: failure(.badData, "Put each message in a file of its own.")
        case .notText: failure(.badData, "Leave --text out, to sign the bytes as they are.")
        }
    }
}

extension Content {
    fileprivate var hint: String {
        switch self {
        case .publicKey, .secretKey, .key, .revocation: "'cypher import' takes it."
        case .detachedSignature: "Check it with 'cypher verify FILE --signature SIGFILE'."
        case .message, .encryptedMessage: "'cypher decrypt' opens it."
        case .signedMessage: "'cypher verify' checks it and prints its text, given it on standard input."
        case .unencryptedMessage: "'cypher inspect' says what it holds."
        }
    }
}

extension KeyProblem {
    package func status(else usual: ExitStatus) -> ExitStatus {
        if case .unsupportedAlgorithm = cause { .unsupportedAlgorithm } else { usual }
    }

    package var recipientHint: String {
        switch cause {
        case .expired, .weakSelfSignature: "Ask its owner for the renewed certificate, and import it."
        case .notYetCreated, .notYetBound: "Check this machine's clock."
        default: "Ask its owner for a current certificate."
        }
    }

    package func ownerHint(_ key: Fingerprint) -> String {
        switch cause {
        case .expired, .weakSelfSignature: "Renew it with 'cypher expire \(key) 3y'."
        case .notYetCreated, .notYetBound: "Check this machine's clock."
        default: "Choose another key with --key, or make one with 'cypher keygen'."
        }
    }
}

extension InputError: Explained {
    package var failure: Failure {
        switch self {
        case .empty: failure(.badData, "Name a file, or check the command that should have written the input.")
        case .foreign(.convertedBinary): failure(.badData, "Have it sent again as armor, or copied in binary mode.")
        case .foreign(.agentKey): failure(.badData, "Use 'cypher import --from-gnupg'.")
        case .foreign: failure(.badData, "OpenPGP text starts with -----BEGIN PGP. Check that this is the right file.")
        case .guardedRevocation: failure(.badData, "To revoke the key, remove that colon and import the file again.")
        case .alteredCleartext: failure(.badData, "Use the message as it was first sent.")
        default: failure(.badData, askAgain)
        }
    }
}

extension DecompressionError: Explained {
    package var failure: Failure { failure(.badData, askAgain) }
}

extension KeyChangeError: Explained {
    package var failure: Failure {
        switch self {
        case .noPrimarySecret: failure(.cannotSign, "Do this where the primary key is, or import it here.")
        case .changedInFuture: failure(.other, "Check this machine's clock.")
        case .cannotChange(let key, let problem):
            failure(
                problem.status(else: .cannotSign),
                KeyStatus(problem) == .expired ? problem.ownerHint(key) : "Make a new key with 'cypher keygen'.")
        case .noUserIDLeft(let key): failure(.other, "Add one with 'cypher userid add \(key) USERID'.")
        case .userIDExists(_, let key): failure(.other, "'cypher show \(key)' lists them.")
        case .certifyingOwnKey: failure(.incompatibleOptions, "Choose another of your keys with --key.")
        case .cannotUpdate: failure(.badPrimaryKey, "Make a new key with generate-key.")
        }
    }
}
