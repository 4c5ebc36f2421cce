import CommandSupport
import Keyring
import OpenPGP
import OpenPGPCard
import Platform
import Sealing

// No failure of a device has the status of bad data, since none says anything about a message.

extension HardwareError: Explained {
    static let revocationAdvice: String =
        "revoke a subkey with 'cypher revoke KEY --subkey FPR', and only a lost primary key with 'cypher export KEY --revocation'."

    package var failure: Failure {
        switch self {
        case .tpm(let key, .absent), .tpm(let key, .otherChip):
            let loss: String =
                key == nil
                ? "" : " If that TPM is gone for good, \(Self.revocationAdvice)"
            return failure(.locked, "Check CYPHER_TPM_TCTI, and that you may use the device (group tss)." + loss)
        case .tpm(_, let error): return failure(.locked, error.failure.hint)
        case .staysInTPM:
            return failure(.other, "'cypher show KEY' says which secrets are in the store, and can be exported.")
        case .wrongAnswer: return failure(.locked, "Nothing of that answer was used. The device may be faulty.")
        case .unfitForTPM: return failure(.unsupportedAlgorithm, "Leave --algorithm out, or keep the key in the store.")
        case .unfitForCard:
            return failure(.unsupportedAlgorithm, "'cypher subkey add KEY --algorithm NAME' makes a subkey that fits.")
        case .noCard: return failure(.locked, "Insert the card.")
        case .noSuchCard(_, let present): return failure(.locked, choices: present, "Insert it, or name a card above.")
        case .severalCards(let serials): return failure(.ambiguous, choices: serials, "Name one with --card SERIAL.")
        case .absent(_, _, let cause):
            return failure(
                .locked,
                cause.flatMap { Failure($0).hint } ?? "Insert a card that has it. 'cypher card status' shows the keys.")
        case .pinNeeded: return failure(.locked, "Pass --pin-file PATH.")
        case .pinWasReset:
            return failure(
                .locked, "Its PIN is 123456 now. Run the command again with that, and then 'cypher card pin'.")
        case .notBackedUp(_, let key):
            return failure(
                .other, "Run 'cypher export \(key) --secret -o FILE' or 'cypher backup' first, and keep that file.")
        case .nothingToMove(let key): return failure(.missingInput, "'cypher show \(key)' says where each secret is.")
        case .oneSlot(_, let keys):
            return failure(.incompatibleOptions, choices: keys.map(\.description), "Choose one with --subkey FPR.")
        case .wouldErasePrimary: return failure(.other, "It has no other copy here. Use another card.")
        case .onlyOnCards:
            return failure(.other, "Export the certificate, and run 'cypher card link' where you import it.")
        }
    }
}

extension CardError: Explained {
    package var failure: Failure {
        switch self {
        case .notOpenPGP, .emptySlot: failure(.locked, "Insert the right card. 'cypher card status' shows its keys.")
        case .wrongPIN(let pin, _): failure(.locked, "It was tried once. Check the \(pin) before you try again.")
        case .blocked(.user): failure(.locked, "'cypher card pin --unblock' sets a new one.")
        case .blocked(.resetCode): failure(.locked, "Unblock the card with its admin PIN instead.")
        case .blocked(.admin), .terminated:
            failure(.locked, "Only a factory reset, which erases its keys, undoes that.")
        case .pinLength: failure(.locked, "That one was not sent to the card, so it has cost no try.")
        case .notTouched: failure(.locked, "Run the command again, and touch the card when it blinks.")
        case .unsupported: failure(.unsupportedAlgorithm, "Most cards take RSA, which --algorithm rsa3072 makes.")
        case .refused, .malformed: failure(.locked, "Take the card out, put it back, and try again.")
        }
    }
}

extension ReaderError: Explained {
    package var failure: Failure {
        switch self {
        case .noLibrary, .noService: failure(.locked, "Install the package pcscd, and start its service.")
        case .notPermitted: failure(.locked, "Use a local session, or have polkit allow this one to reach pcscd.")
        case .noReader: failure(.locked, "Plug it in. If GnuPG has taken it, run 'gpgconf --kill scdaemon'.")
        case .held:
            failure(
                .locked, "If that is GnuPG, run 'gpgconf --kill scdaemon', or put pcsc-shared in its scdaemon.conf.")
        case .removed, .failed: failure(.locked, "Put the card back, and run the command again.")
        }
    }
}
