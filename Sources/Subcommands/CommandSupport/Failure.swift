import Terminal

/// An error as the user gets it: one line with the cause, and a hint with the next step.
package struct Failure: Error {
    package static let declined: Failure = Failure(.other, "stopped, and nothing was changed")

    package var status: ExitStatus
    package var cause: String
    /// The things that the user can choose from, one on each line.
    package var choices: [String]
    package var hint: String?

    package init(_ status: ExitStatus, _ cause: String, choices: [String] = [], hint: String? = nil) {
        self.status = status
        self.cause = cause
        self.choices = choices
        self.hint = hint
    }

    package init(_ error: any Error) {
        self = error as? Failure ?? (error as? any Explained)?.failure ?? Failure(.other, "\(error)")
    }

    /// Writes the failure to standard error.
    package func report() {
        let style = Console.error.style
        var lines: [DisplayText] = ["\(style.red("error:")) \(cause)"]
        lines += choices.map { "  \($0)" }
        if let hint { lines.append("\(style.cyan("hint:")) \(hint)") }
        try? Console.error.lines(lines)
    }
}

/// An error of a lower layer, which says only what went wrong. Its conformance adds the exit code and the hint.
package protocol Explained: Error {
    var failure: Failure { get }
}

extension Explained {
    package func failure(_ status: ExitStatus, choices: [String] = [], _ hint: String?) -> Failure {
        Failure(status, "\(self)", choices: choices, hint: hint)
    }
}

/// The exit codes, which are those of the Stateless OpenPGP CLI.
package enum ExitStatus: Int32, CaseIterable {
    case other = 1
    case noGoodSignature = 3
    case unsupportedAlgorithm = 13
    case cannotEncrypt = 17
    case missingArgument = 19
    case incompleteVerification = 23
    case cannotDecrypt = 29
    case unreadablePassword = 31
    case unknownOption = 37
    case badData = 41
    case expectedText = 53
    case outputExists = 59
    case missingInput = 61
    case locked = 67
    case unknownCommand = 69
    case unknownDesignator = 71
    case ambiguous = 73
    case cannotSign = 79
    case incompatibleOptions = 83
    case unknownProfile = 89
    case badPrimaryKey = 103
    case noMatchingUserID = 107
    case cannotCertify = 109

    package var meaning: String {
        switch self {
        case .other: "Any failure that is not listed here"
        case .noGoodSignature: "No good signature, or a proof that fails"
        case .unsupportedAlgorithm: "An unsupported algorithm"
        case .cannotEncrypt: "A certificate that cannot encrypt"
        case .missingArgument: "A missing argument or confirmation"
        case .incompleteVerification: "Verification options that lack their counterpart (sop only)"
        case .cannotDecrypt: "A message that cannot be decrypted"
        case .unreadablePassword: "A password that is not text (sop only)"
        case .unknownOption: "An unknown option, or a bad value"
        case .badData: "Bad data, or a damaged store"
        case .expectedText: "Input that is not text (sop only)"
        case .outputExists: "An output that exists"
        case .missingInput: "A missing input, or an unknown key"
        case .locked: "A missing or wrong passphrase or key password"
        case .unknownCommand: "An unknown command"
        case .unknownDesignator: "An unknown @ prefix (sop only)"
        case .ambiguous: "A name that fits more than one thing"
        case .cannotSign: "A key that cannot sign"
        case .incompatibleOptions: "Options that do not go together"
        case .unknownProfile: "An unknown profile (sop only)"
        case .badPrimaryKey: "A primary key that is too weak or revoked (sop only)"
        case .noMatchingUserID: "A certificate without that user ID (sop only)"
        case .cannotCertify: "A key that cannot certify (sop only)"
        }
    }
}
