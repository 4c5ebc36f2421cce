import OpenPGP
import OpenPGPCard
import Platform
import Primitives
import Terminal

extension Option {
    package static let pinFile: Option = .value(
        "pin-file", "PATH", kind: .file, help: "Read a smart card's PIN (or set CYPHER_PIN_FILE)")
    package static let adminPINFile: Option = .value(
        "admin-pin-file", "PATH", kind: .file, help: "Read the card's admin PIN (or set CYPHER_ADMIN_PIN_FILE)")
    package static let resetCodeFile: Option = .value(
        "reset-code-file", "PATH", kind: .file, help: "Read the reset code from PATH")
}

/// Gets a card's PINs: from the files that options or variables name, or else from a prompt.
package struct PINInput: CardHolder {
    private let arguments: Arguments
    private let mayPrompt: Bool
    private let open: (String) throws -> File

    package init(
        _ arguments: Arguments = Arguments(), mayPrompt: Bool = true,
        open: @escaping (String) throws -> File = { try File(path: $0) }
    ) {
        self.arguments = arguments
        self.mayPrompt = mayPrompt
        self.open = open
    }

    /// Returns the file with this PIN, if one is named.
    package func path(of kind: CardPIN) throws -> String? {
        try arguments.value(kind.option) ?? kind.variable.flatMap(ThisProcess.variable)
    }

    package func pin(_ kind: CardPIN, of card: CardStatus, to purpose: String) throws -> SecretBytes {
        if let path = try path(of: kind) { return try Password(reading: open(path)).secret }
        guard mayPrompt, let prompt = try SecretPrompt.available() else {
            throw Failure(
                .locked, "the \(kind) of the card \(card.serial) is needed, and there is no way to ask for it",
                hint: "Put it in a file, and name that in \(kind.variable ?? kind.option.spelling).")
        }
        let tries: Int = card.triesLeft(kind)
        return try prompt.secret(
            "Enter the \(kind) of the card \(card.serial), to \(purpose) (\(tries) \(tries == 1 ? "try" : "tries") left)",
            label: "PIN")
    }

    package func willWaitForTouch(_ card: CardStatus) { Console.note("touch the card \(card.serial)") }
}

extension CardPIN {
    fileprivate var option: Option { self == .user ? .pinFile : self == .admin ? .adminPINFile : .resetCodeFile }
    fileprivate var variable: String? { [.user: "CYPHER_PIN_FILE", .admin: "CYPHER_ADMIN_PIN_FILE"][self] }
}
