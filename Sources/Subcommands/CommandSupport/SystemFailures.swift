import Platform
import Primitives
import Terminal

extension UsageError: Explained {
    package var failure: Failure {
        let help = "See '\(path.joined(separator: " ")) --help'."
        let hint: String = suggestion.map { "Did you mean '\($0)'?" } ?? help
        return switch reason {
        case .unknownCommand: failure(.unknownCommand, hint)
        case .unknownOption, .unexpectedOperand, .unexpectedValue, .badValue: failure(.unknownOption, hint)
        case .missingCommand, .missingArgument: failure(.missingArgument, hint)
        case .repeatedOption, .incompatibleOptions: failure(.incompatibleOptions, hint)
        case .notUTF8(_, _, .file), .notUTF8(_, _, .folder): failure(.other, "Rename it, or use the shell's < and >.")
        case .notUTF8(_, _, .key): failure(.missingInput, "Name the key by its fingerprint.")
        case .notUTF8(_, _, let kind):
            failure(kind == .textData ? .expectedText : .unknownOption, "Check the locale of the shell.")
        }
    }
}

extension PromptError: Explained {
    package var failure: Failure { failure(.other, "Run the command again.") }
}

extension SystemError: Explained {
    package var failure: Failure {
        if isExistingFile { return failure(.outputExists, "Pass --force to replace it.") }
        if isMissingFile { return failure(.missingInput, "Check the name and the folder.") }
        if isOutOfSpace { return failure(.other, "Free some space, or write somewhere else.") }
        if isClosedPipe { return failure(.other, "The program that reads the output stopped before its end.") }
        if isNotUTF8 { return failure(.other, "Rename it, or reach it through a link whose name is UTF-8.") }
        if isOutOfDescriptors { return failure(.other, Hint.descriptors) }
        if isOutOfMemory { return failure(.other, Hint.memory) }
        if isOutOfProcesses { return failure(.other, Hint.processes) }
        return failure(.other, isForbidden ? "Check who owns it, and its permissions." : "Check the file and the disk.")
    }
}

extension ThisProcess.NoProc: Explained {
    package var failure: Failure { failure(.other, "Mount it: mount -t proc proc /proc") }
}

extension OutputFile.MountPoint: Explained {
    package var failure: Failure { failure(.other, "Mount its folder instead, or write to it with the shell's >.") }
}

extension UnrecoverableError: Explained {
    package var failure: Failure {
        switch self {
        case .disabledAlgorithm:
            failure(.unsupportedAlgorithm, "The data was not judged. Use a machine without FIPS mode for it.")
        case .noLockedMemory: failure(.other, "Raise the limit that 'ulimit -l' shows.")
        case .outOfMemory: failure(.other, Hint.memory)
        case .outOfDescriptors: failure(.other, Hint.descriptors)
        }
    }
}

private enum Hint {
    /// A thread also fails to start when there is no memory for its stack.
    static let processes: String = "End some processes, or raise the limits that 'ulimit -u' and 'ulimit -v' show."
    static let descriptors: String = "Raise the limit that 'ulimit -n' shows."
    static let memory: String = "Free some memory, or raise the limits that 'ulimit -v' and 'ulimit -d' show."
}

extension CryptoError: Explained {
    package var failure: Failure {
        switch self {
        case .notEnoughMemory: failure(.other, "Free some memory, or use a machine or container that has more.")
        case .authenticationFailed, .invalidKey: failure(.badData, "Ask for a new copy of the data.")
        case .library: failure(.other, nil)
        }
    }
}

extension QRCode.Problem: Explained {
    package var failure: Failure {
        switch self {
        case .noLibrary: failure(.other, "Install libqrencode: on Debian, the package libqrencode4.")
        case .tooLong: failure(.other, "Hand the certificate over as a file, and compare its fingerprint.")
        }
    }
}
