import Backup
import CommandSupport
import Keyring
import OpenPGP
import Platform
import Vault

extension KeyringError: Explained {
    package var failure: Failure {
        switch self {
        case .unknownKey: failure(.missingInput, "'cypher list' shows the stored keys, and 'cypher import' adds one.")
        case .onlyListed(_, let holders):
            failure(
                .missingInput, choices: holders.map(\.choice),
                "If you mean a certificate above, name it by its own fingerprint.")
        case .notOwnKey: failure(.missingInput, "'cypher list' shows which keys are your own.")
        case .noOwnKey: failure(.missingInput, "Make one with 'cypher keygen \"Name <address>\"'.")
        case .ambiguous(_, let matches):
            failure(.ambiguous, choices: matches.map(\.choice), "Name the one you mean by its fingerprint.")
        case .lostHolder(_, _, let others):
            failure(
                .missingInput, choices: others.map(\.choice),
                "Import that key again. If the address now belongs to a key above, run 'cypher contact verify'.")
        case .unusableRecipient(_, let key, let problem, let others):
            failure(
                problem.status(else: .cannotEncrypt), choices: others.map(\.choice),
                others.isEmpty ? key.hint(for: problem) : Self.otherKeys)
        case .revokedUserID(_, _, let others):
            failure(
                .cannotEncrypt, choices: others.map(\.choice),
                others.isEmpty ? "Ask its owner where to write now." : Self.otherKeys)
        case .noRevocation: failure(.missingInput, "One is stored with each secret primary key that can sign.")
        case .unknownSubkey(_, let key), .unknownUserID(_, let key):
            failure(.missingInput, "'cypher show \(key)' lists them.")
        case .revocationOfUnknownKey: failure(.missingInput, Self.keptRevocation)
        case .revocationWithoutSubject: failure(.badData, Self.keptRevocation)
        case .unheededRevocation: failure(.other, "Run any command once where the store can be written to.")
        case .badRevocation, .noSelfSignature: failure(.badData, "Ask its owner for a new copy.")
        case .changedMeanwhile: failure(.other, "Look at it again with 'cypher show'.")
        case .otherFingerprint(_, let matches):
            failure(.other, choices: matches.map(\.choice), "Do not use it until its owner has confirmed it.")
        case .unreadableSetting(let name): failure(.badData, "Reset it with 'cypher config unset \(name)'.")
        }
    }

    private static let keptRevocation: String = "It has been kept, and counts once you import the certificate."
    private static let otherKeys: String =
        "The keys above claim the same address. Compare one's fingerprint with its owner, then run "
        + "'cypher contact verify'."
}

extension StoredKey {
    /// One line by which the user can tell this key from others.
    var choice: String { "\(fingerprint)  \(name)  (\(KeyStatus(certificate.problem(at: .now))), \(trust))" }

    fileprivate func hint(for problem: KeyProblem) -> String {
        isOwn ? problem.ownerHint(fingerprint) : problem.recipientHint
    }
}

extension BackupError: Explained {
    package var failure: Failure {
        switch self {
        case .notABackup: failure(.badData, "'cypher decrypt' shows what it holds.")
        case .newerFormat: failure(.other, "Install a newer cypher.")
        case .damaged: failure(.badData, "'cypher decrypt FILE | cypher import' still recovers its keys.")
        case .wouldNotRestore:
            failure(.other, "Run 'cypher store check', and save each key with 'cypher export --secret'.")
        case .nothingToBackUp: failure(.missingInput, "Check --home and CYPHER_HOME.")
        }
    }
}

extension GnuPGHome.Problem: Explained {
    package var failure: Failure {
        switch self {
        case .noKeys: failure(.missingInput, "Name its home: 'cypher import --from-gnupg HOMEDIR'.")
        case .failed: failure(.other, "Export the keys with gpg yourself, and import that file.")
        }
    }
}

extension ImportLink.Problem: Explained {
    package var failure: Failure {
        failure(.badData, self == .holdsSecret ? "Whoever made it should revoke that key." : "Scan the code again.")
    }
}

extension VaultError: Explained {
    package var failure: Failure {
        switch self {
        case .noSuchItem: failure(.missingInput, "It may have expired. 'cypher vault list' shows what there is.")
        case .nameTaken: failure(.outputExists, "Choose another name, or pass --force to replace it.")
        case .badName:
            failure(.unknownOption, "A name has 1 to \(VaultItem.nameLimit) bytes, and no control characters.")
        case .tooLarge: failure(.badData, "Encrypt it to your own key with 'cypher encrypt', which has no limit.")
        case .timeOutOfRange: failure(.badData, "Check this machine's clock.")
        }
    }
}
