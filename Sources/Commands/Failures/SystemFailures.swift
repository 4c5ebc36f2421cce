import Platform
import Primitives
import Terminal

extension UsageError: Explained {
    var failure: Failure {
        let help: String = "See '\(path.joined(separator: " ")) --help'."
        let hint: String = suggestion.map { "Did you mean '\($0)'?" } ?? help
        return switch reason {
        case .unknownCommand: failure(.unknownCommand, hint)
        case .unknownOption, .unexpectedOperand, .unexpectedValue, .badValue: failure(.unknownOption, hint)
        case .missingCommand, .missingArgument: failure(.missingArgument, hint)
        case .repeatedOption, .incompatibleOptions: failure(.incompatibleOptions, hint)
        }
    }
}

extension PromptError: Explained {
    var failure: Failure { failure(.other, "Run the command again.") }
}

extension SystemError: Explained {
    var failure: Failure {
        if isExistingFile { return failure(.outputExists, "Pass --force to replace it.") }
        if isMissingFile { return failure(.missingInput, "Check the name and the folder.") }
        if isOutOfSpace { return failure(.other, "Free some space, or write somewhere else.") }
        if isClosedPipe { return failure(.other, "The program that reads the output stopped before its end.") }
        return failure(.other, isForbidden ? "Check who owns it, and its permissions." : "Check the file and the disk.")
    }
}

extension CryptoError: Explained {
    var failure: Failure {
        switch self {
        case .notEnoughMemory: failure(.other, "Free some memory, or use a machine or container that has more.")
        case .authenticationFailed, .invalidKey: failure(.badData, "Ask for a new copy of the data.")
        case .library: failure(.other, nil)
        }
    }
}

extension QRCode.Problem: Explained {
    var failure: Failure {
        switch self {
        case .noLibrary: failure(.other, "Install libqrencode: on Debian, the package libqrencode4.")
        case .tooLong: failure(.other, "Hand the certificate over as a file, and compare its fingerprint.")
        }
    }
}
