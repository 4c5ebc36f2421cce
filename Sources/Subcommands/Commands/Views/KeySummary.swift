import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

/// A stored key as the policy sees it at one time, for `list` and `show`.
struct KeySummary {
    /// The primary key or a subkey.
    struct Part {
        let key: PublicKey
        /// The key with its binding, or nil if no self-signature binds it.
        let bound: BoundKey?
        let problem: KeyProblem?

        var status: KeyStatus { KeyStatus(problem) }
        var uses: [String] { bound?.flags.names ?? [] }
    }

    let stored: StoredKey
    let primary: Part
    let subkeys: [Part]
    /// The user IDs that are not revoked, with the primary one first.
    let userIDs: [String]
    let revokedUserIDs: [String]
    let reliesOnSHA1: Bool
    /// The certifications by others, or nil if they were not checked, which `list` does not take the time for.
    var certifications: [Certification]?

    init(_ stored: StoredKey, at time: Time) {
        let certificate = stored.certificate
        let valid: ValidCertificate? = try? certificate.validated(at: time)
        let bound: [Fingerprint: [BoundKey]] = Dictionary(grouping: valid?.subkeys ?? [], by: \.key.fingerprint)
        let problem = if let valid { valid.primaryKey.problem(at: time) } else { certificate.problem(at: time) }
        self.stored = stored
        primary = Part(key: certificate.primaryKey, bound: valid?.primaryKey, problem: problem)
        subkeys = certificate.keys.dropFirst().map { key in
            guard let subkey = bound[key.fingerprint]?.first else {
                return Part(key: key, bound: nil, problem: .noSelfSignature)
            }
            return Part(key: key, bound: subkey, problem: subkey.problem(at: time) ?? problem)
        }
        userIDs = (valid?.userIDs.filter { !$0.isRevoked }.map(\.userID) ?? certificate.userIDs).map(\.text)
        revokedUserIDs = valid?.userIDs.filter(\.isRevoked).map(\.userID.text) ?? []
        reliesOnSHA1 = valid?.reliesOnSHA1 ?? false
    }

    var json: JSON {
        .object(
            members(of: primary) + [
                ("userIDs", JSON(userIDs)),
                ("revokedUserIDs", JSON(revokedUserIDs)),
                ("hasSecret", .bool(stored.hasSecrets)),
                ("hasPrimarySecret", .bool(stored.hasSecret(primary.key))),
                ("backedUp", JSON(stored.hasSecrets ? stored.isBackedUp : nil)),
                ("trust", .string(stored.trust.rawValue)),
                ("reliesOnSHA1", .bool(reliesOnSHA1)),
                ("subkeys", .array(subkeys.map(json))),
            ] + (certifications.map { [("certifications", .array($0.map(json)))] } ?? []))
    }

    /// The summary without the facts that only a store can know.
    var publicJSON: JSON {
        let parts: [JSON] = subkeys.map { .object(members(of: $0)) }
        return .object(members(of: primary) + [("userIDs", JSON(userIDs)), ("subkeys", .array(parts))])
    }

    private func json(_ certification: Certification) -> JSON {
        ["userID": .string(certification.userID.text), "by": .string(certification.certifier.fingerprint.description)]
    }

    private func json(_ subkey: Part) -> JSON {
        let hasSecret: Bool = stored.hasSecret(subkey.key)
        let isBackedUp: Bool? = hasSecret ? stored.backedUp.contains(subkey.key.fingerprint) : nil
        return .object(members(of: subkey) + [("hasSecret", .bool(hasSecret)), ("backedUp", JSON(isBackedUp))])
    }

    private func members(of part: Part) -> [(key: String, value: JSON)] {
        [
            ("fingerprint", .string(part.key.fingerprint.description)),
            ("keyID", .string(part.key.fingerprint.keyID.description)),
            ("version", .number(Int(part.key.version))),
            ("algorithm", .string(part.key.algorithmName)),
            ("uses", JSON(part.uses)),
            ("status", .string(part.status.rawValue)),
            ("problem", JSON(part.problem?.description)),
            ("created", .string(part.key.created.rfc3339)),
            ("expires", JSON(part.bound?.expires?.rfc3339)),
        ]
    }

    // MARK: Text

    /// Returns the lines that `list` prints for the key.
    func entry(_ style: Style) -> [DisplayText] {
        let last: String? = revokedUserIDs.first.map { "\($0) (revoked user ID)" }
        let names: [String] = userIDs.isEmpty ? [last ?? "(no user ID)"] : userIDs
        let facts: [DisplayText] = [primary.state(style), stored.trust.label(style), "\(primary.key.algorithmName)"]
        return names.enumerated().map { $0 == 0 ? style.bold(DisplayText($1)) : DisplayText($1) }
            + ["  \(stored.fingerprint.grouped)", "  " + facts.joined(separator: style.dim(" · "))]
    }

    /// Returns the lines that `show` and `inspect` print for the key.
    func page(_ style: Style, isStored: Bool = true) -> [DisplayText] {
        var table = Table()
        func add(_ heading: DisplayText, _ values: [DisplayText]) {
            for (index, value) in values.enumerated() { table.add(index == 0 ? style.dim(heading) : "", value) }
        }
        add("User IDs", userIDs.map { style.bold(DisplayText($0)) })
        add("Revoked", revokedUserIDs.map { style.red(DisplayText($0)) })
        if isStored { add("Trust", [stored.trust.label(style)]) }
        add(
            "Certified",
            (certifications ?? []).map {
                "\($0.userID.text), by \($0.certifier.name) (\($0.certifier.trust.label(style)))"
            })
        for part in [primary] + subkeys {
            table.add("")
            add(part.key.fingerprint == stored.fingerprint ? "Primary key" : "Subkey", lines(of: part, style))
        }
        let flag: DisplayText = "A self-signature rests on SHA-1. Its owner can replace it by renewing the key."
        return table.lines() + (reliesOnSHA1 ? ["", style.yellow(flag)] : [])
    }

    private func lines(of part: Part, _ style: Style) -> [DisplayText] {
        let uses: String = part.uses.isEmpty ? "" : ", to " + part.uses.listed(with: "and")
        let secret: DisplayText =
            if !stored.hasSecret(part.key) {
                "its secret is not here"
            } else if stored.backedUp.contains(part.key.fingerprint) {
                "secret, backed up"
            } else {
                style.yellow("secret, not backed up")
            }
        return [
            DisplayText(part.key.fingerprint.grouped),
            "\(part.key.algorithmName), version \(part.key.version)\(uses)",
            "made \(part.key.created.date), \(part.state(style))",
        ] + (stored.hasSecrets ? [secret] : [])
    }
}

extension KeySummary.Part {
    fileprivate func state(_ style: Style) -> DisplayText {
        switch problem {
        case nil: style.green("valid") + (bound?.expires.map { " until \($0.date)" } ?? ", never expires")
        case .expired(let time)?: style.yellow("expired") + " on \(time.date)"
        case .revoked(let revocation)?: style.red("revoked") + " on \(revocation.time.date) (\(revocation.reason))"
        case let problem?: style.red("invalid") + ": \(problem)"
        }
    }
}

extension Trust {
    func label(_ style: Style) -> DisplayText {
        switch self {
        case .own: style.cyan("your own key")
        case .verified: style.green("verified")
        case .unverified: style.yellow("unverified")
        }
    }
}

extension Fingerprint {
    /// The fingerprint in groups of four digits, for reading aloud. Commands accept it in this form too.
    var grouped: String {
        let groups: [String] = stride(from: 0, to: bytes.count, by: 2).map { Array(bytes[$0...].prefix(2)).hex }
        let half: Int = groups.count / 2
        return [groups[..<half], groups[half...]].map { $0.joined(separator: " ") }.joined(separator: "  ")
    }
}

// What commands say about keys on standard error.

extension StoredKey {
    var name: String { certificate.name }

    /// Tells the user if `query` has found this key only by a subkey, which anyone could have listed.
    func noteIfOnlyListing(_ query: String) {
        if !isNamed(by: query) { Console.note("\(query) is listed as a subkey by \(fingerprint)") }
    }

    /// Warns where the key, or the last of the subkeys in use, has less than 30 days left.
    func warnIfExpiring(_ used: [PublicKey], at now: Time) {
        guard let valid = try? certificate.validated(at: now) else { return }
        let ends: [Time?] = valid.keys.filter { used.map(\.fingerprint).contains($0.key.fingerprint) }.map(\.expires)
        let last: Time? = ends.contains(nil) ? nil : ends.compactMap { $0 }.max()
        guard let end = [last, valid.primaryKey.expires].compactMap({ $0 }).min(), end > now,
            end - now < 30 * Time.secondsPerDay
        else { return }
        let remedy: String =
            isOwn
            ? "Renew it with 'cypher expire \(fingerprint) 3y'."
            : "Its owner can renew it with 'cypher expire'; then import it again."
        Console.warning("the key of \(name) expires on \(end.date). \(remedy)")
    }

    /// Warns where the key, or the last of the subkeys that new messages go to, has less than 30 days left.
    func warnIfExpiring(at now: Time) {
        warnIfExpiring((try? certificate.validated(at: now).recipient().keys) ?? [], at: now)
    }

    /// Tells the user to publish a key that they have changed, and perhaps to back it up.
    func suggestPublishing(andBackingUp needsBackup: Bool = false) {
        let export: DisplayText = "cypher export \(fingerprint.keyID)"
        Console.nextSteps(
            (needsBackup ? [("Back it up again:", "\(export) --secret -o secret-key.asc")] : [])
                + [("Publish the new certificate:", "\(export) -o certificate.asc")])
    }

    /// Warns where a key that is still in use has lost its last user ID, or its last subkey for encryption.
    func warnOfMissingParts(at now: Time) {
        guard let valid = try? certificate.validated(at: now), valid.primaryKey.problem(at: now) == nil else { return }
        if !valid.userIDs.isEmpty, valid.userIDs.allSatisfy(\.isRevoked) {
            Console.warning("the key has no user ID left. Add one with 'cypher userid add \(fingerprint) USERID'.")
        }
        if valid.subkeys.contains(where: \.canEncrypt), (try? valid.recipient()) == nil {
            Console.warning("nobody can encrypt to the key now. Add a subkey with 'cypher rotate \(fingerprint)'.")
        }
    }
}

extension [Fingerprint] {
    /// Warns of each of these secrets that no stored certificate goes with it.
    func warnOfLostCertificates() {
        for secret in self {
            Console.warning(
                "the secret key \(secret) is kept, but its certificate is lost. It cannot be used or backed up until you "
                    + "import that again.")
        }
    }
}

extension ImportReport {
    /// Tells the user on standard error what was imported and what was skipped.
    func printSummary() {
        if entries.count <= Console.mostListed {
            try? Console.error.lines(Table(entries.map { $0.cells(Console.error.style) }).lines())
        } else {
            let counts: [String] = [Entry.Change.new, .updated, .unchanged].map { change in
                "\(entries.count { $0.change == change }) \(change)"
            }
            Console.error.note("Imported \(entries.count) keys: \(counts.joined(separator: ", ")).")
        }
        skipped.warn()
        for entry in entries { entry.printWarnings() }
    }

    var json: JSON {
        [
            "imported": .array(
                entries.map {
                    [
                        "fingerprint": .string($0.key.fingerprint.description), "change": .string($0.change.rawValue),
                        "hasSecret": .bool($0.key.hasSecrets),
                    ]
                }),
            "skipped": skipped.json,
        ]
    }
}

extension ImportReport.Entry {
    fileprivate func cells(_ style: Style) -> [DisplayText] {
        let problem: KeyProblem? = key.certificate.problem(at: .now)
        let kind = if addedSecrets { "secret key" } else if key.isOwn { "key" } else { "certificate" }
        return [
            "\(change.rawValue) \(kind)",
            "\(key.fingerprint)",
            DisplayText(key.name) + (problem.map { " " + style.yellow("(\($0))") } ?? ""),
        ]
    }

    func printWarnings() {
        key.certificate.warnOfUncheckedRevocations()
        for (address, holder) in disputes {
            let outcome = holder.map { ", and stays its recipient: \($0)" } ?? ""
            Console.warning(
                "another key already has the address \(address)\(outcome). "
                    + "To change that, compare fingerprints and run 'cypher contact verify \(address) \(key.fingerprint)'."
            )
        }
        for certification in certifications where change != .unchanged {
            Console.note("\(certification.userID.text) is certified by \(certification.certifier.name)")
        }
        if forgeries > 0 {
            Console.warning("left out certifications on \(key.fingerprint) that do not verify (\(forgeries))")
        }
        if omittedSignatures > 0 {
            Console.note("left out \(omittedSignatures) signatures by others on \(key.fingerprint), past the limit")
        }
    }
}

extension [KeyFile.Skipped] {
    func warn() {
        for item in self { Console.warning("skipped \(item.name ?? "part of the input"): \(item.error)") }
    }

    var json: JSON { .array(map { ["name": JSON($0.name), "problem": .string("\($0.error)")] }) }
}
