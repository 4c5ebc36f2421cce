import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Platform
import Primitives
import Profiles
import Terminal

// Signing, encrypting and armor.

extension Call {
    /// Does what `--sign`, `--detach-sign`, `--clear-sign`, `--encrypt` and `--symmetric` ask for together.
    func write() throws {
        let isEncrypted: Bool = options.has(.encrypt) || options.has(.symmetric)
        // Many scripts sign in the clear with `-abs --clearsign`.
        let form: SignatureForm = options.has(.clearSign) ? .cleartext : options.has(.detachSign) ? .detached : .inline
        guard form == .inline || !isEncrypted else { throw Failure(.incompatibleOptions, "conflicting commands") }
        if isEncrypted { try options.requireStrong(.cipher) }
        if !isEncrypted || options.has(.sign) { try options.requireStrong(.digest) }
        // A detached signature may be over several files.
        let paths: [String] =
            options.has(.multifile) || form == .detached ? options.operands : try operands(...1, "[filename]")
        guard isEncrypted else {
            guard !options.has(.multifile) else { throw Failure(.other, "--sign does not work with --multifile") }
            return try sign(paths, in: form)
        }
        // All keys are checked before the user is asked for anything.
        let chosen: [SigningKey] = options.has(.sign) ? try signingKeys() : []
        let recipients: [Recipient] = options.has(.encrypt) ? try recipients() : []
        let signers: [any PrivateKey] = try chosen.map(unlock)
        let passwords: EncryptionPasswords? = options.has(.symmetric) ? try messagePasswords() : nil
        func encrypt(_ path: String?) throws { try self.encrypt(path, for: recipients, passwords, signedBy: signers) }
        try options.has(.multifile) ? forEachFile(2, failingAt: "encrypt", encrypt) : encrypt(paths.first)
    }

    func enarmor() throws {
        let path: String? = try operands(...1, "[filename]").first
        let input: FileSource = try source(path)
        let output: Output = try output(orElse: name(after: path, adding: "asc"), isBinary: false)
        let armor = ArmorWriter(
            .file, checksum: true, comments: ["Use \"gpg --dearmor\" for unpacking"], to: output.sink)
        try input.copy(to: armor)
        try armor.finish()
        try output.commit()
    }

    /// Binary data passes through as it is.
    func dearmor() throws {
        let path: String? = try operands(...1, "[filename]").first
        let input: InputReader = try reader(path)
        let output: Output = try output(orElse: name(after: path, adding: "gpg"), isBinary: true)
        do {
            while let section = try input.next() {
                guard case .packets(let packets, _) = section else {
                    throw OpenPGPError.malformed("a cleartext signed message has no binary form")
                }
                try packets.copy(to: output.sink)
            }
        } catch let error as InputError {
            try reporter.status("NODATA", 1)
            throw error
        }
        try output.sink.finish()
        try output.commit()
    }

    private var format: DataFormat { options.has(.textmode) ? .textInAnyEncoding : .binary }
    private var cipher: SymmetricAlgorithm? { options.value(.cipher).flatMap(SymmetricAlgorithm.init(gnuPGName:)) }

    private var hash: HashAlgorithm {
        let names: [String] = (options.value(.digest) ?? options.value(.preferredDigests))?.listedWords ?? []
        return names.compactMap(HashAlgorithm.init(signingWith:)).first ?? .forSigning
    }

    private func sign(_ paths: [String], in form: SignatureForm) throws {
        let document: any Source = try source(joining: paths)
        let input: any Source = form == .cleartext ? WithoutFinalLineEnd(document) : document
        let signers: [any PrivateKey] = try signingKeys().map(unlock)
        let isArmored: Bool = options.has(.armor) || form == .cleartext
        let suffix: String = isArmored ? "asc" : form == .detached ? "sig" : "gpg"
        // In git's form, `cypher-gpg` has always written to standard output.
        let usual: String? = reporter.speaksAsCypher ? nil : name(after: paths.last, adding: suffix)
        let output: Output = try output(orElse: usual, isBinary: !isArmored)
        try reportBeginning(ofSignaturesBy: signers)
        let time: Time = try Message.sign(
            input, to: output.sink, in: form, with: signers, hash: hash, as: format, armor: isArmored, .system)
        try output.commit()
        try report(signaturesBy: signers, in: form, at: time)
    }

    private func encrypt(
        _ path: String?, for recipients: [Recipient], _ passwords: EncryptionPasswords?,
        signedBy signers: [any PrivateKey]
    ) throws {
        let input: FileSource = try source(path)
        let isArmored: Bool = options.has(.armor)
        let output: Output = try output(
            orElse: name(after: path, adding: isArmored ? "asc" : "gpg"), isBinary: !isArmored)
        let container = EncryptionFormat(for: recipients, passwords: passwords)
        try reportBeginning(ofSignaturesBy: signers)
        try reporter.status("BEGIN_ENCRYPTION", container.isVersion2 ? 0 : 2, container.cipher.id)
        let report: EncryptionReport = try Message.encrypt(
            input, to: output.sink, for: recipients, passwords: passwords, signedBy: signers, hash: hash, as: format,
            armor: isArmored, .system)
        try output.commit()
        try self.report(signaturesBy: signers, in: .inline, at: report.time)
        try reporter.status("END_ENCRYPTION")
    }

    private func name(after input: String?, adding suffix: String) -> String? {
        input.flatMap { isFileName($0) ? "\($0).\(suffix)" : nil }
    }

    private func reportBeginning(ofSignaturesBy signers: [any PrivateKey]) throws {
        if let first = signers.first { try reporter.status("BEGIN_SIGNING", "H\(hash.suiting(first.publicKey).id)") }
    }

    private func report(signaturesBy signers: [any PrivateKey], in form: SignatureForm, at time: Time) throws {
        let letter: String = form == .detached ? "D" : form == .cleartext ? "C" : "S"
        let type: String = form == .cleartext || options.has(.textmode) ? "01" : "00"
        for key in signers.map(\.publicKey) {
            try reporter.status(
                "SIG_CREATED", letter, key.algorithm.id, hash.suiting(key).id, type, time.seconds, key.fingerprint)
        }
    }

    private func messagePasswords() throws -> EncryptionPasswords {
        let cipher: SymmetricAlgorithm = cipher ?? .aes256
        try reporter.status("NEED_PASSPHRASE_SYM", cipher.id, 3, HashAlgorithm.sha256.id)
        let password: SecretBytes = try questions.newPassword(for: "the message")
        guard !password.isEmpty else {
            try reporter.status("MISSING_PASSPHRASE")
            throw Failure(.locked, "the password is empty")
        }
        return EncryptionPasswords(
            [password], cost: Profile.universal.passwordCost,
            preferences: Preferences(ciphers: [cipher], ciphersuites: nil))
    }

    /// Returns everyone whom the options name, and then whom the options and the store add to each message.
    private func recipients() throws -> [Recipient] {
        var all: [Recipient] =
            try recipients(options.values(.recipient)) + recipients(options.values(.hiddenRecipient)).map(\.hidden)
        all += try options.values(.recipientFile).flatMap(recipients(inFile:))
        all += try options.values(.hiddenRecipientFile).flatMap(recipients(inFile:)).map(\.hidden)
        if all.isEmpty { all = try recipients(Array(options.values(.defaultRecipient).suffix(1))) }
        if all.isEmpty, options.has(.defaultRecipientSelf) {
            all = try recipients(signers().map(\.key.fingerprint.description))
        }
        guard !all.isEmpty else {
            try reporter.status("NO_RECP", 0)
            throw CodedError(.noUserID, "no valid addressees", hint: "Name one with -r KEY.")
        }
        if !options.has(.noEncryptTo) {
            let own: [Fingerprint] = try keyrings.store?.ownRecipients { try signers().map(\.key) } ?? []
            all += try recipients(options.values(.encryptTo) + own.map(\.description))
            all += try recipients(options.values(.hiddenEncryptTo)).map(\.hidden)
        }
        if !reporter.isQuiet { all.noteIfPartlyPostQuantum() }
        if let cipher { all = all.map { $0.preferring(cipher) } }
        return options.has(.throwKeyIDs) ? all.map(\.hidden) : all
    }

    private func recipients(inFile path: String) throws -> [Recipient] {
        try reportingRecipient(path) { try keyrings.recipients(in: KeyFile(reading: reader(path))) }
    }

    private func recipients(_ names: [String]) throws -> [Recipient] {
        let members: [String] = names.flatMap { name in
            options.groups.first { $0.name.lowercased() == name.lowercased() }?.members ?? [name]
        }
        return try members.map { name in
            try reportingRecipient(name) {
                try proveIfNeeded(KeyName(name))
                return try keyrings.recipient(KeyName(name))
            }
        }
    }

    /// Asks the pinned logs about a stored key, if the store's setting says so.
    private func proveIfNeeded(_ name: KeyName) throws {
        guard let store = try keyrings.store, try store.needsFreshProofs() else { return }
        let key: StoredKey = try keyrings.key(name)
        guard !key.isOwn, try store.read({ try $0.key(key.fingerprint) }) != nil else { return }
        let address: String? = name.query.flatMap { KeyQuery($0).address }
        try FreshProofs(store, http: network())
            .prove([address, key.fingerprint.description].compactMap { $0 }, isDemanded: false)
    }

    private func reportingRecipient<Value>(_ name: String, _ find: () throws -> Value) throws -> Value {
        do {
            return try find()
        } catch {
            try reporter.status("INV_RECP", Self.reason(for: error, ifUnknown: 1), name)
            throw error
        }
    }

    /// Returns the keys of `--local-user`, or else of `--default-key`, or else the store's default one.
    func signers() throws -> [(key: StoredKey, name: KeyName)] {
        let names: [String] =
            options.values(.localUser).isEmpty ? defaultKeyName().map { [$0] } ?? [] : options.values(.localUser)
        guard !names.isEmpty else {
            return [try reportingSigner("") { try keyrings.defaultSigner() }].map { ($0, KeyName("\($0.fingerprint)")) }
        }
        return try names.map { name in
            try reportingSigner(name) {
                (try keyrings.signer(KeyName(name), isForGit: isByGit), KeyName(name))
            }
        }
    }

    /// Of several `--default-key`, the last whose secret is here counts.
    private func defaultKeyName() -> String? {
        let names: [String] = options.values(.defaultKey)
        guard names.count > 1 else { return names.first }
        return names.last { (try? keyrings.signer(KeyName($0), isForGit: false)) != nil } ?? names.last
    }

    private typealias SigningKey = (owner: StoredKey, key: PublicKey)

    private func signingKeys() throws -> [SigningKey] {
        let chosen: [SigningKey] = try signers().map { owner, name in
            try reportingSigner(name.text) {
                (owner, try owner.certificate.signingKey(only: name.onlyKey, at: .now, hasSecret: owner.hasSecret))
            }
        }
        return chosen.unique(by: \.key.fingerprint)
    }

    private func unlock(_ signer: SigningKey) throws -> any PrivateKey {
        let (owner, key): SigningKey = signer
        reporter.warnIfExpiring([key], of: owner.certificate)
        return try keyrings.keyring().privateKey(key, of: owner, to: "sign as \(owner.certificate.name)")
    }

    private func reportingSigner<Value>(_ name: String, _ find: () throws -> Value) throws -> Value {
        do {
            return try find()
        } catch {
            try reporter.status("INV_SGNR", Self.reason(for: error, ifUnknown: 9), name)
            throw Failure(error).status == .missingInput ? CodedError(.noSecretKey, error) : error
        }
    }

    /// Returns the reason code of INV_RECP and INV_SGNR.
    private static func reason(for error: any Error, ifUnknown unknown: Int) -> Int {
        switch error {
        case OpenPGPError.cannotEncrypt(_, let problem), OpenPGPError.cannotSign(_, let problem):
            switch problem.cause {
            case .noEncryptionKey, .noSigningKey: 3
            case .revoked: 4
            case .expired: 5
            case .noSecret: 9
            default: 8
            }
        case KeyringError.ambiguous: 2
        case KeyringError.revokedUserID: 4
        default: Failure(error).status == .missingInput ? unknown : 0
        }
    }
}
