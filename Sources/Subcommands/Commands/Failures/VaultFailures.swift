import CommandSupport
import Keyring
import Vault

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
