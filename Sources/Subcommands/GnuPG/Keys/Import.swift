import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
import Terminal

// Importing from files and from the network.

extension Call {
    func showKeys() throws {
        let (file, isWhole) = try keysInOperands()
        try show(file)
        if !isWhole { throw Reported() }
    }

    func importKeys() throws {
        let isTrial: Bool = options.has(.dryRun) || options.lists("show-only", in: .importOptions)
        let (file, isWhole) = try keysInOperands()
        if options.lists("import-show", in: .importOptions) || options.lists("show-only", in: .importOptions) {
            try show(file, isImporting: !isTrial)
        }
        var summary = ImportSummary(reporter)
        if isTrial {
            summary.count(file)
        } else if !file.certificates.isEmpty || !file.allRevocations.isEmpty {
            try take(file, into: &summary)
        } else {
            try summary.add(file.skipped)
        }
        try summary.finish(isWhole: isWhole, isSilent: options.lists("show-only", in: .importOptions))
    }

    func receiveKeys() throws {
        var summary = ImportSummary(reporter)
        var isWhole = true
        for name in try operands(1..., "KEYID...") {
            do {
                guard let handle = KeyHandle(parsing: name) else {
                    throw Failure(
                        .unknownOption, "\"\(name)\" is no fingerprint or long key ID, and a shorter ID is not safe")
                }
                try fetch(LookupTarget(handle), via: .keyserver, into: &summary)
            } catch {
                reporter.log(error, about: "keyserver receive failed")
                isWhole = false
            }
        }
        try summary.finish(isWhole: true)
        guard !isWhole else { return }
        try reporter.status("FAILURE", "recv-keys", ErrorCode.noData.rawValue)
        throw Reported()
    }

    /// Lists the key of each address, which is fetched if it is not there yet.
    func locateKeys() throws {
        let ways: [String] = options.values(.keyLocation).flatMap(\.listedWords)
        let chosen: [String] = Array(ways.reversed().prefix { $0 != "clear" })
        let mayFetch: Bool =
            ways.isEmpty ? !options.has(.noKeyLocation) : chosen.contains { $0 != "local" && $0 != "nodefault" }
        var isWhole = true
        for name in options.operands {
            do {
                var summary = ImportSummary(reporter)
                if mayFetch, try keyrings.find(KeyName(name)).isEmpty, let target = LookupTarget(name) {
                    guard keyrings.fileForNewKeys == nil else {
                        throw Failure(
                            .incompatibleOptions, "a key is located only for the store", hint: "Use --receive-keys.")
                    }
                    try fetch(target, via: nil, into: &summary)
                    try summary.finish(isWhole: true)
                }
                try list([keyrings.key(KeyName(name))], asSecret: false)
            } catch {
                reporter.fail("locate-keys", error)
                isWhole = false
            }
        }
        if !isWhole { throw Reported() }
    }

    /// Reads the files that the operands name, or standard input. One that is bad is reported, and stops no other.
    private func keysInOperands() throws -> (keys: KeyFile, isWhole: Bool) {
        var (keys, isWhole) = (KeyFile(), true)
        for path in options.operands.isEmpty ? ["-"] : options.operands {
            do {
                try keys.read(reader(path), skippingDamagedArmor: true)
            } catch {
                reporter.log(error, about: path == "-" ? nil : path)
                isWhole = false
                guard !(error is SystemError) else {
                    try reporter.status("FAILURE", "import", ErrorCode(error).rawValue)
                    continue
                }
                reporter.log("no valid OpenPGP data found.")
                try reporter.status("NODATA", 1)
            }
        }
        return (keys, isWhole)
    }

    private func fetch(_ target: LookupTarget, via kind: SourceKind?, into summary: inout ImportSummary) throws {
        let http: any HTTPClient = try network()
        try requireKeyring()
        // gpg takes a bare host for one that speaks HKP.
        let keyserver: KeyserverURL? = try options.value(.keyserver).map { text in
            guard let url = KeyserverURL(text.containsBytes(of: "://") ? text : "hkp://" + text) else {
                throw Failure(.unknownOption, "--keyserver takes \(KeyserverURL.expected)")
            }
            return url
        }
        let keyring: Keyring = try keyrings.keyring()
        keyring.checkNewContacts(http: network)
        let sources: [any KeySource] = try keyring.sources(kind, keyserver: keyserver, http: http)
        if let path = keyrings.fileForNewKeys {
            return try add(Keyring.lookUp(target, in: sources), revocationsOf: KeyFile(), to: path, &summary)
        }
        let report: ImportReport = try keyring.fetch(target, from: sources, acceptingChange: false) { _, _ in }.report
        try summary.add(report)
    }

    /// A secret keeps its own password, unless the user is there to type it and the store has a passphrase to take its
    /// place.
    private func take(_ file: KeyFile, into summary: inout ImportSummary) throws {
        let withSecrets = Set(file.certificates.filter(\.hasSecrets).map(\.fingerprint))
        summary.offered = Set(file.certificates.map(\.fingerprint))
        do {
            try requireKeyring()
            if let path = keyrings.fileForNewKeys {
                let (certificates, skipped) = try file.verifiedCopies(threads: Resources.system.threads)
                try add(certificates, revocationsOf: file, to: path, &summary, reporting: withSecrets.isEmpty)
                guard !withSecrets.isEmpty else { return try summary.add(file.skipped + skipped) }
            }
            let keyring: Keyring = try keyrings.keyring()
            keyring.checkNewContacts(http: network)
            let seals: Bool = try !options.has(.batch) && keyring.session.store()?.mode?.needsPassphrase == true
            let passwords = KeyPasswords([], .system)
            let unlock: VerifiedKeys.Unlock = { packet, owner in
                try passwords.first { try passwords.open(packet, with: $0) }
                    ?? questions.open(packet.publicKey, of: owner) { typed in
                        try passwords.first(typed: Password(typed: typed)) { try passwords.open(packet, with: $0) }
                    }
            }
            try summary.add(
                seals ? keyring.importKeys(file, unlock: unlock) : keyring.importKeysAsTheyAre(file),
                withSecrets: withSecrets)
        } catch {
            try summary.add([KeyFile.Skipped(name: nil, error: error)])
        }
    }

    /// Merges certificates into a keyring file.
    private func add(
        _ certificates: [Certificate], revocationsOf file: KeyFile, to path: Path, _ summary: inout ImportSummary,
        reporting: Bool = true
    ) throws {
        var strays: [Signature] = []
        try KeyringFile(path).change { stored, contents in
            var all: KeyFile = contents
            all.append(file)
            let merged: [Certificate] = try all.revoked(
                stored + certificates.filter(\.hasSelfSignature).map(\.withoutLocalCertifications))
            strays = file.revocations.missing(from: merged)
            let (before, offered) = (
                Dictionary(grouping: stored, by: \.fingerprint), Set(certificates.map(\.fingerprint))
            )
            for certificate in merged where reporting {
                let old: Certificate? = before[certificate.fingerprint]?.first
                guard offered.contains(certificate.fingerprint) || certificate.differs(from: old) else { continue }
                try summary.add(certificate, ImportReport.Additions(in: certificate, over: old), isNew: old == nil)
            }
            return merged
        }
        guard reporting else { return }
        let revocations: [Signature] = file.allRevocations + certificates.flatMap(\.verifiedRevocations)
        guard !revocations.isEmpty, let store = try keyrings.store else {
            let failure = Failure(.missingInput, "a revocation was not imported: its key is not in keyring '\(path)'")
            return try summary.add(strays.map { _ in KeyFile.Skipped(name: nil, error: failure) })
        }
        // Where the store counts beside the file, it may have the revoked key too.
        let report: ImportReport = try store.importRevocations(revocations, reporting: strays)
        if !strays.isEmpty { try summary.add(report) }
    }

    private func requireKeyring() throws {
        if options.has(.noKeyring) { throw Failure(.incompatibleOptions, "no writable keyring found") }
    }
}

/// Writes the status and log lines of an import, and counts for IMPORT_RES.
private struct ImportSummary {
    private let reporter: Reporter
    private var (seen, new, unchanged, notImported): (Int, Int, Int, Int) = (0, 0, 0, 0)
    private var (secretsRead, secretsNew, secretsKnown): (Int, Int, Int) = (0, 0, 0)
    private var added: ImportReport.Additions = ImportReport.Additions()
    /// The certificates of the input, if it may have revocations that came without theirs.
    var offered: Set<Fingerprint>?

    init(_ reporter: Reporter) { self.reporter = reporter }

    /// Counts what a trial has read.
    mutating func count(_ file: KeyFile) {
        seen += file.certificates.count + file.revocations.count
        secretsRead += file.certificates.count(where: \.hasSecrets)
    }

    mutating func add(_ report: ImportReport, withSecrets: Set<Fingerprint> = []) throws {
        for entry in report.entries {
            let fingerprint: Fingerprint = entry.key.fingerprint
            try add(entry.key.certificate, entry.additions, isNew: entry.change == .new)
            for (address, holder) in entry.disputes where holder != nil {
                reporter.log("WARNING: another key already has the address \(address), and stays its recipient")
            }
            guard withSecrets.contains(fingerprint), entry.key.hasSecrets else { continue }
            secretsRead += 1
            if entry.addedSecrets { secretsNew += 1 } else { secretsKnown += 1 }
            reporter.inform("key \(fingerprint.keyID): secret key imported")
            try reporter.status("IMPORT_OK", entry.addedSecrets ? 17 : 16, fingerprint)
        }
        try add(report.skipped)
    }

    mutating func add(_ certificate: Certificate, _ additions: ImportReport.Additions, isNew: Bool) throws {
        let (keyID, name): (KeyID, String) = (certificate.fingerprint.keyID, certificate.name)
        seen += 1
        guard !isNew else {
            new += 1
            reporter.inform("key \(keyID): public key \"\(name)\" imported")
            try reporter.status("IMPORTED", keyID, name)
            return try reporter.status("IMPORT_OK", 1, certificate.fingerprint)
        }
        added += additions
        if additions.revocations > 0 { reporter.inform("key \(keyID): \"\(name)\" revocation certificate imported") }
        guard offered?.contains(certificate.fingerprint) != false else { return }
        let gains: [(count: Int, bit: Int, noun: String)] = [
            (additions.userIDs, 2, "user ID"), (additions.signatures + additions.revocations, 4, "signature"),
            (additions.subkeys, 8, "subkey"),
        ].filter { $0.count > 0 }
        for gain in gains {
            reporter.inform("key \(keyID): \"\(name)\" \(gain.count.counting("new " + gain.noun))")
        }
        if gains.isEmpty {
            unchanged += 1
            reporter.inform("key \(keyID): \"\(name)\" not changed")
        }
        try reporter.status("IMPORT_OK", gains.map(\.bit).reduce(0, +), certificate.fingerprint)
    }

    mutating func add(_ skipped: [KeyFile.Skipped]) throws {
        for item in skipped {
            (seen, notImported) = (seen + 1, notImported + 1)
            reporter.log(item.error, about: item.name)
            let fingerprint: String? = item.name.flatMap { KeyHandle(parsing: $0)?.description }
            try reporter.status("IMPORT_PROBLEM", Failure(item.error).status == .badData ? 1 : 0, fingerprint ?? "0")
        }
    }

    /// Throws unless everything that was offered has been taken.
    func finish(isWhole: Bool, isSilent: Bool = false) throws {
        let counts: KeyValuePairs<String, Int> = [
            "imported": new, "unchanged": unchanged, "new user IDs": added.userIDs, "new subkeys": added.subkeys,
            "new signatures": added.signatures, "new key revocations": added.revocations,
            "secret keys read": secretsRead, "secret keys imported": secretsNew, "secret keys unchanged": secretsKnown,
            "not imported": notImported,
        ]
        if !isSilent {
            reporter.inform("Total number processed: \(seen)")
            for (label, count) in counts where count > 0 {
                reporter.inform("\("".padded(to: 22 - label.count))\(label): \(count)")
            }
        }
        try reporter.status(
            "IMPORT_RES", seen, 0, new, 0, unchanged, added.userIDs, added.subkeys, added.signatures, added.revocations,
            secretsRead, secretsNew, secretsKnown, 0, notImported, 0)
        guard isWhole, notImported == 0 else { throw Reported() }
    }
}
