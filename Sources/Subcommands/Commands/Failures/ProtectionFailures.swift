import CommandSupport
import Platform
import Sealing
import Store

private let afterDamage: String = "'cypher store check' says what is hurt. Copy the store before you change anything."
private let startAgain: String = "'cypher store reset' makes way for a new store, into which you can restore a backup."
private let upgrade: String = "Install a newer cypher. The store has not been touched."

extension Failure {
    /// Explains an error that has ended a recovery. If damage caused it, another recovery would not help.
    init(endingRecovery error: any Error) {
        self.init(error)
        switch error {
        case StoreError.damaged, SealingError.damaged(.header), SealingError.damaged(.catalog):
            hint =
                "A recovery needs the store's header and catalog, and cannot read them. Copy the store's folder "
                + "somewhere safe, and put back a sound copy if you have one. Otherwise " + startAgain
        default: break
        }
    }
}

extension SealingError: Explained {
    package var failure: Failure {
        switch self {
        case .noHome: failure(.missingArgument, "Pass --home DIR.")
        case .noStore, .noMode: failure(.missingInput, "'cypher keygen' or 'cypher import' sets the store up.")
        case .newerFeature: failure(.other, upgrade)
        case .damaged(.deviceSecret), .deviceSecretMissing:
            failure(
                .locked,
                "Put that file back, or run 'cypher store recover' with your recovery code. With neither, " + startAgain
            )
        case .damaged(.protection), .unprovenStore:
            failure(.badData, "Someone else may have written its files. Put back a sound copy. Otherwise " + startAgain)
        case .damaged, .noSuchSecret: failure(.badData, afterDamage)
        case .passphraseNeeded: failure(.locked, "Pass --passphrase-file PATH.")
        case .privacyLocked: failure(.locked, "Run the command again, with the passphrase.")
        case .noPassphrase: failure(.incompatibleOptions, "'cypher store mode standard' gives it one.")
        case .neverCached: failure(.incompatibleOptions, "'cypher store mode standard' allows unlocking.")
        case .wrongPassphrase: failure(.locked, "If it is lost, 'cypher store recover' takes your recovery code.")
        case .emptyPassphrase: failure(.locked, "Put the passphrase in the file.")
        case .malformedRecoveryCode, .wrongRecoveryCode: failure(.locked, "Only the newest code opens the store.")
        case .noRecoveryCode: failure(.locked, "A backup is the only way back: " + startAgain)
        case .modeAlreadyChosen(.device): failure(.incompatibleOptions, "Run it again, or see 'cypher store mode'.")
        case .modeAlreadyChosen: failure(.incompatibleOptions, "Leave --no-passphrase out, or see 'cypher store mode'.")
        case .resealedMeanwhile: failure(.locked, "Run the command again.")
        }
    }
}

extension TPMError: Explained {
    package var failure: Failure {
        let lost =
            "If the store's TPM is gone, 'cypher store recover' takes your recovery code. Without one, " + startAgain
        return switch self {
        case .absent: failure(.locked, "Check CYPHER_TPM_TCTI, and that you may use the device (group tss). " + lost)
        case .otherChip: failure(.locked, "Check CYPHER_TPM_TCTI. " + lost)
        case .lockedOut: failure(.locked, "Wait until the TPM allows another try, or have its owner clear the lockout.")
        case .refused: failure(.other, "cypher needs a TPM 2.0 with P-256 and no owner password.")
        case .helperFailed: failure(.other, "Install cypher-tpm with cypher, and the tpm2-tss libraries.")
        }
    }
}

extension KernelKey.Unavailable: Explained {
    package var failure: Failure {
        failure(.other, "Many containers forbid it. Use --passphrase-file PATH or CYPHER_PASSPHRASE_FILE instead.")
    }
}

extension StoreError: Explained {
    package var failure: Failure {
        switch self {
        case .foreignJournal: failure(.badData, "Run the command again once that file is gone.")
        case .damaged:
            failure(
                .badData,
                "Copy the store's folder somewhere safe. 'cypher store recover' keeps what can be read. Otherwise "
                    + startAgain)
        case .newerFormat: failure(.other, upgrade)
        case .busy: failure(.other, "Try again when the other command has ended.")
        case .outOfSpace:
            failure(
                .other,
                "Free some space outside the store: even a deletion needs room for a copy of what it erases, until it "
                    + "is done. The store is as it was.")
        case .unconfirmed:
            failure(
                .other, "Check the disk: a power cut may undo the change. If a recovery code was due, make another.")
        case .readOnly, .failed: failure(.other, "Check the folder's owner and permissions, or pass --home DIR.")
        }
    }
}
