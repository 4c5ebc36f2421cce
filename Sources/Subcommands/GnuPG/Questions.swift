import CommandSupport
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

/// Gets passphrases and confirmations in the ways that gpg's options allow.
///
/// gpg has one passphrase for a call, and nothing says whether it is a message's, a key's or the store's. It is offered
/// to whichever needs one.
final class Questions {
    /// What `--passphrase`, `--passphrase-fd` or `--passphrase-file` gave.
    private(set) var given: SecretBytes?
    private let options: Options
    private let reporter: Reporter
    /// The input of `--command-fd`, on which a program answers.
    private var commands: File?
    /// Asks for the store's passphrase as cypher's own commands do.
    private let usual: any PassphraseProvider
    /// Whether the store is the user's usual one, and not that of another GnuPG home.
    private let isUsualStore: Bool

    init(_ options: Options, _ reporter: Reporter, usual: any PassphraseProvider, isUsualStore: Bool) {
        self.options = options
        self.reporter = reporter
        self.usual = usual
        self.isUsualStore = isUsualStore
    }

    /// Reads the passphrase before any work, since its descriptor may be standard input, with the data after it.
    func begin() throws {
        let source: File? =
            try options.descriptor(.passphraseDescriptor) ?? options.value(.passphraseFile).map { try File(path: $0) }
        given = try source.map { try $0.secretLine() ?? SecretBytes([UInt8]()) } ?? options.passphrase
        commands = try options.descriptor(.commandDescriptor) ?? options.value(.commandFile).map { try File(path: $0) }
        SecretPrompt.allowPinentry(ttyName: options.value(.ttyname))
    }

    var hasCommands: Bool { commands != nil }

    /// Returns whether the user or the calling program agrees. In batch mode nobody does.
    func confirm(_ keyword: String, _ question: DisplayText) throws -> Bool {
        if hasCommands { return try ["y", "yes"].contains(answer("GET_BOOL", keyword)?.lowercased()) }
        guard !options.has(.batch), !options.has(.noTTY), let prompt = Prompt() else { return false }
        return try prompt.confirm(question)
    }

    /// Returns the calling program's next line, or nil if it has no more.
    func answer(_ kind: String, _ keyword: String) throws -> String? {
        try command(kind, keyword).map { String(decoding: $0.block, as: UTF8.self) }
    }

    /// Returns the password of a message, asked for after `wrong` others, or nil if there is no more to be had.
    func messagePassword(after wrong: Int) throws -> SecretBytes? {
        if let given { return wrong == 0 ? given : nil }
        if isLoopback { return wrong == 0 ? try hidden() : nil }
        guard wrong < SecretPrompt.tries, let prompt = try prompt() else { return nil }
        return try prompt.messagePassword(afterWrong: wrong)
    }

    /// Returns the password to protect something with, which may be empty. `subject` completes "a password for".
    func newPassword(for subject: String) throws -> SecretBytes {
        if let known = try given ?? (isLoopback ? hidden() : nil) { return known }
        guard let prompt = try prompt() else { throw try missing("a password for \(subject)") }
        return try prompt.newPassword(for: subject)
    }

    /// Gives `attempt` the password of a key that is kept under one.
    func open(_ key: PublicKey, of owner: Certificate, by attempt: (SecretBytes) throws -> SecretKey?) throws
        -> SecretKey
    {
        let opened: SecretKey?
        if let known = try given ?? (isLoopback ? hidden(for: key, of: owner) : nil) {
            opened = try attempt(known)
        } else {
            guard let prompt = try prompt() else { throw try missing("the password of \(owner.name)") }
            opened = try prompt.password(of: owner, attempt: attempt)
        }
        guard let opened else { throw try wrong(for: key.fingerprint.keyID.description) }
        return opened
    }

    /// With `--pinentry-mode loopback`, the calling program is asked in the user's place.
    private var isLoopback: Bool { hasCommands && options.value(.pinentryMode) == "loopback" }

    var mayPrompt: Bool {
        switch options.value(.pinentryMode) {
        case "cancel", "error": false
        case "loopback": !options.has(.batch)
        default: true
        }
    }

    private func prompt() throws -> SecretPrompt? { mayPrompt ? try SecretPrompt.available() : nil }

    private func hidden(for key: PublicKey, of owner: Certificate) throws -> SecretBytes? {
        try reporter.status("USERID_HINT", key.fingerprint.keyID, owner.name)
        try reporter.status("NEED_PASSPHRASE", key.fingerprint.keyID, owner.fingerprint.keyID, key.algorithm.id, 0)
        return try hidden()
    }

    private func hidden() throws -> SecretBytes? { try command("GET_HIDDEN", "passphrase.enter") }

    private func command(_ kind: String, _ keyword: String) throws -> SecretBytes? {
        guard let commands else { return nil }
        try reporter.status(kind, keyword)
        let line: SecretBytes? = try commands.secretLine()
        try reporter.status("GOT_IT")
        return line
    }

    private func missing(_ secret: String) throws -> Failure {
        try reporter.status("MISSING_PASSPHRASE")
        return Failure(
            .locked, "\(secret) is needed, and there is no way to ask for it",
            hint: "Pass --passphrase-fd N or --passphrase-file PATH.")
    }

    private func wrong(for keyID: String) throws -> Failure {
        try reporter.status("BAD_PASSPHRASE", keyID)
        return Failure(.locked, "Bad passphrase")
    }
}

extension Questions: PassphraseProvider {
    /// The key ID by which status lines name the store.
    private static let storeID: String = KeyHandle?.none.keyIDText

    func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
        let isAtHand: Bool =
            reporter.speaksAsCypher || store.mode?.needsPassphrase != true || store.isUnlocked
            || ThisProcess.keyword(inVariable: "CYPHER_PASSPHRASE_FILE") != nil
        if isAtHand { return try usual.authenticate(store, to: purpose) }
        // Some programs pass an empty passphrase when they have none.
        var passphrase: SecretBytes? = given?.isEmpty == false ? given : nil
        if passphrase == nil, isLoopback {
            try reporter.status("USERID_HINT", Self.storeID, "the cypher store")
            try reporter.status("NEED_PASSPHRASE", Self.storeID, Self.storeID, 0, 0)
            passphrase = try hidden()
        }
        guard passphrase != nil || (try? prompt()) != nil else { throw try missing("the store's passphrase") }
        do {
            return try passphrase.map(store.authenticate) ?? usual.authenticate(store, to: purpose)
        } catch SealingError.wrongPassphrase {
            throw try wrong(for: Self.storeID)
        }
    }

    /// Whether a new store would get a passphrase. The user chooses one for their usual store, if they can be asked.
    var givesNewStoreAPassphrase: Bool {
        let isAttended: Bool = !options.has(.batch) && given == nil && (try? prompt()) != nil
        return isUsualStore && (isAttended || ThisProcess.keyword(inVariable: "CYPHER_PASSPHRASE_FILE") != nil)
    }

    /// Any other store gets none, as only a key without a password of its own sets it up.
    func chooseProtection() throws -> Protection {
        guard !givesNewStoreAPassphrase else { return try usual.chooseProtection() }
        guard isUsualStore else { return .device(newRecoveryCode: false) }
        reporter.log("the new store has no passphrase. 'cypher store mode standard' gives it one.")
        return .device(newRecoveryCode: false)
    }

    func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) throws {
        if store.mode != .device { try usual.didSetUp(store, recoveryCode: recoveryCode) }
    }
}

extension File {
    /// Returns the next line, or nil at the end of the file.
    fileprivate func secretLine() throws -> SecretBytes? {
        guard let (line, hasLineFeed) = try readSecretLine(limit: Prompt.maximumSize) else {
            throw Failure(.badData, "a line of \(name) is longer than \(Prompt.maximumSize) bytes")
        }
        return line.isEmpty && !hasLineFeed ? nil : line
    }
}
