import CommandSupport
import Keyring
import OpenPGP
import Primitives
import Terminal

extension Call {
    /// Lists the keys that the operands name, or all. As in gpg, it fails only if none of the names finds a key.
    func list() throws {
        let isSecret: Bool = options.has(.listSecretKeys)
        let names: [String] = options.operands
        let found: [StoredKey] = try names.isEmpty ? keyrings.all() : names.flatMap { try keyrings.find(KeyName($0)) }
        let keys: [StoredKey] = found.unique(by: \.fingerprint).filter { $0.hasSecrets || !isSecret }
        guard names.isEmpty || !keys.isEmpty else {
            reporter.log("error reading key: No \(isSecret ? "secret" : "public") key")
            try reporter.status("ERROR", "keylist.getkey", (isSecret ? ErrorCode.noSecretKey : .noPublicKey).rawValue)
            throw Reported()
        }
        if options.has(.withColons) {
            if !isSecret { try Console.output.line("tru::1:\(Time.now.seconds):0:3:1:5") }
        } else if names.isEmpty, !keys.isEmpty {
            let place: String = try (keyrings.writableFile ?? home.store().storeFolder).text
            try Console.output.lines(["\(place)", "\(String(repeating: "-", count: place.count))"])
        }
        try list(keys, asSecret: isSecret)
    }

    func list(_ keys: [StoredKey], asSecret: Bool) throws {
        for key in keys {
            try print(listed(key, secrets: asSecret || options.has(.withSecret) ? key.heldKeys : nil, asSecret))
        }
    }

    /// Lists the keys of a file. Nothing is stored, and no key in it is trusted.
    func show(_ file: KeyFile) throws {
        let (certificates, skipped) = try file.verifiedCopies(threads: Resources.system.threads)
        for item in file.skipped + skipped { reporter.log(item.error, about: item.name) }
        let copies: [Fingerprint: [ParsedCertificate]] = Dictionary(grouping: file.certificates, by: \.fingerprint)
        for certificate in try file.revoked(certificates) {
            let secrets: [PublicKey] = copies[certificate.fingerprint, default: []].flatMap(\.secrets)
                .filter { !$0.isStub }.map(\.publicKey)
            var key: ListedKey = try listed(
                StoredKey(certificate), secrets: secrets.isEmpty ? nil : secrets, !secrets.isEmpty)
            key.isInFile = true
            try print(key)
        }
    }

    private func listed(_ key: StoredKey, secrets: [PublicKey]?, _ isSecret: Bool) throws -> ListedKey {
        var listed = ListedKey(key, secrets: secrets, isSecret: isSecret, at: .now)
        // A fingerprint says whose a key is, not that each address on it is theirs.
        for (index, entry) in listed.userIDs.enumerated() where key.trust == .verified && entry.validity == "f" {
            guard let holder = try keyrings.holder(of: entry.userID.address), holder != key.fingerprint else {
                continue
            }
            listed.userIDs[index].validity = "-"
        }
        if options.has(.listSignatures) || options.has(.withSignatureList) || checksSignatures {
            listed.certifications = try keyrings.store?.certifications(on: key) ?? []
        }
        return listed
    }

    private var checksSignatures: Bool { options.has(.checkSignatures) || options.has(.withSignatureCheck) }

    private func print(_ key: ListedKey) throws {
        let mark: String = checksSignatures ? "!" : ""
        try Console.output.lines(
            options.has(.withColons)
                ? key.colonRecords(withKeygrips: options.has(.withKeygrip), signatureMark: mark)
                : key.lines(options, signatureMark: mark))
    }
}

/// A key as the policy sees it, in the terms of gpg's listings.
struct ListedKey {
    /// The primary key or a subkey.
    struct Part {
        let key: PublicKey
        let flags: KeyFlags
        let expires: Time?
        let problem: KeyProblem?
        let validity: String
        /// Whether the secret is there, or nil if the listing does not say.
        let hasSecret: Bool?
    }

    struct Name {
        let userID: UserID
        let since: Time?
        var validity: String
    }

    let certificate: Certificate
    let trust: Trust
    let primary: Part
    let subkeys: [Part]
    var userIDs: [Name]
    /// The uses that the whole key can serve now.
    let usable: KeyFlags
    /// Whether the records are `sec` and `ssb`.
    let isSecret: Bool
    var isInFile: Bool = false
    /// The good certifications by stored keys, or nil if no signatures are to be listed.
    var certifications: [Certification]?

    init(_ key: StoredKey, secrets: [PublicKey]?, isSecret: Bool, at time: Time) {
        let valid: ValidCertificate? = try? key.certificate.validated(at: time)
        let whole: KeyProblem? = valid.map { $0.primaryKey.problem(at: time) } ?? key.certificate.problem(at: time)
        func validity(_ problem: KeyProblem?) -> String {
            [.expired: "e", .revoked: "r", .invalid: "i"][KeyStatus(problem)] ?? key.trust.validityLetter
        }
        func part(_ publicKey: PublicKey, _ bound: BoundKey?) -> Part {
            let problem: KeyProblem? = bound?.problem(at: time) ?? whole
            return Part(
                key: publicKey, flags: bound?.flags ?? [], expires: bound?.expires, problem: problem,
                validity: validity(problem), hasSecret: secrets?.contains { $0.fingerprint == publicKey.fingerprint })
        }
        certificate = key.certificate
        trust = key.trust
        self.isSecret = isSecret
        primary = part(certificate.primaryKey, valid?.primaryKey)
        subkeys = (valid?.subkeys ?? []).map { part($0.key, $0) }
        userIDs =
            valid?.userIDs.map {
                Name(userID: $0.userID, since: $0.since, validity: $0.isRevoked ? "r" : validity(whole))
            }
            ?? key.certificate.userIDs.map { Name(userID: $0, since: nil, validity: validity(whole)) }
        let flags = KeyFlags(([primary] + subkeys).filter { $0.problem == nil }.map(\.flags))
        usable = (try? valid?.recipient()) == nil ? flags.subtracting(.encrypt) : flags
    }

    /// The signatures to list under a user ID: its own, and those of stored keys.
    private func signatures(on name: Name) -> [(signer: Certificate, time: Time?, type: String)] {
        guard let certifications else { return [] }
        return [(certificate, name.since, "13")]
            + certifications.filter { $0.userID == name.userID && $0.certifier.fingerprint != certificate.fingerprint }
            .map { ($0.certifier.certificate, $0.time, "10") }
    }
}

// MARK: For programs

extension ListedKey {
    /// Returns the records of "Format of the colon listings" in GnuPG's doc/DETAILS.
    func colonRecords(withKeygrips: Bool, signatureMark: String) -> [DisplayText] {
        func records(of part: Part, isPrimary: Bool) -> [[Int: String]] {
            var record: [Int: String] = [
                1: isPrimary ? (isSecret ? "sec" : "pub") : (isSecret ? "ssb" : "sub"), 2: part.validity,
                3: "\(part.key.bitCount)", 4: "\(part.key.algorithm.id)", 5: "\(part.key.fingerprint.keyID)",
                6: "\(part.key.created.seconds)", 7: part.expires.map { "\($0.seconds)" } ?? "",
                12: part.flags.letters("esca") + (isPrimary ? usable.letters("esca").uppercased() : ""),
                15: part.hasSecret == true ? "+" : isSecret ? "#" : "", 17: part.key.curve?.gnuPGName ?? "", 18: "",
            ]
            if isPrimary { (record[9], record[20]) = (trust == .own ? "u" : "-", "0") }
            let keygrip: [UInt8]? = withKeygrips || part.hasSecret != nil ? part.key.keygrip : nil
            return [record, [1: "fpr", 10: "\(part.key.fingerprint)"]]
                + (keygrip.map { [[1: "grp", 10: $0.hex]] } ?? [])
        }
        func records(of name: Name) -> [[Int: String]] {
            let record: [Int: String] = [
                1: "uid", 2: name.validity, 6: name.validity == "r" ? "" : name.since.map { "\($0.seconds)" } ?? "",
                8: name.userID.gnuPGDigest?.hex ?? "", 10: name.userID.text, 20: "0",
            ]
            return [record]
                + signatures(on: name).map { signer, time, type in
                    [
                        1: "sig", 2: signatureMark, 4: "\(signer.primaryKey.algorithm.id)",
                        5: "\(signer.fingerprint.keyID)",
                        6: time.map { "\($0.seconds)" } ?? "", 10: signer.name, 11: type + "x",
                        13: "\(signer.fingerprint)",
                        16: "",
                    ]
                }
        }
        let all: [[Int: String]] =
            records(of: primary, isPrimary: true) + userIDs.flatMap(records)
            + subkeys.flatMap { records(of: $0, isPrimary: false) }
        return all.map { record in
            DisplayText((1...(record.keys.max() ?? 1)).map { (record[$0] ?? "").asColonField + ":" }.joined())
        }
    }
}

extension String {
    var asColonField: String { escaping([":", "\\"], after: "\\x", isLowercase: true) }
}

// MARK: For people

extension ListedKey {
    /// Returns the lines of gpg's ordinary listing, which scripts read too. What is revoked or expired is left out unless
    /// the options ask for it.
    func lines(_ options: Options, signatureMark: String) -> [DisplayText] {
        let format: String = options.value(.keyIDFormat)?.lowercased() ?? "none"
        let fingerprintCount: Int = options.count(of: .withFingerprint) + options.actions.count { $0 == .fingerprint }
        func keyID(_ key: PublicKey) -> String {
            (format.hasPrefix("0x") ? "0x" : "")
                + key.fingerprint.keyID.description.suffix(format.hasSuffix("short") ? 8 : 16)
        }
        func shows(_ option: String) -> Bool { options.has(.verbose) || options.lists(option, in: .listOptions) }
        func lines(of part: Part, isPrimary: Bool) -> [DisplayText] {
            let type: String = isPrimary ? (isSecret ? "sec" : "pub") : (isSecret ? "ssb" : "sub")
            let name: String = part.key.gnuPGName + (format == "none" ? "" : "/" + keyID(part.key))
            var lines: [DisplayText] = [
                "\(type)\(isSecret && part.hasSecret != true ? "#" : " ")  \(name) \(part.key.created.date) "
                    + "[\(part.flags.letters("scea").uppercased())]\(part.ending)"
            ]
            if isPrimary || fingerprintCount > 1 || options.has(.withSubkeyFingerprint) {
                let label: String = format == "none" ? "" : "Key fingerprint = "
                lines.append(
                    fingerprintCount > 0
                        ? "      \(label)\(part.key.fingerprint.grouped)" : "      \(part.key.fingerprint)")
            }
            if options.has(.withKeygrip), let keygrip = part.key.keygrip {
                lines.append("      Keygrip = \(keygrip.hex)")
            }
            return lines
        }
        func lines(of name: Name) -> [DisplayText] {
            let margin: Int = format == "none" ? 14 : keyID(primary.key).count + 4
            let word: String =
                ["u": "ultimate", "f": "  full  ", "e": " expired", "r": " revoked"][name.validity] ?? " unknown"
            let label: String = isInFile && name.validity == "-" ? "".padded(to: 10) : "[\(word)]"
            return ["\("uid".padded(to: margin))\(label) \(name.userID.text)"]
                + signatures(on: name).map { signer, time, type in
                    "\(("sig" + signatureMark.padded(to: 1) + (type == "13" ? "3" : "")).padded(to: 13))"
                        + "\(keyID(signer.primaryKey)) \(time?.date ?? "")  \(signer.name)"
                }
        }
        let names: [Name] = userIDs.filter {
            $0.validity != "r" || primary.problem != nil || shows("show-unusable-uids")
        }
        let parts: [Part] = subkeys.filter { $0.problem == nil || isInFile || shows("show-unusable-subkeys") }
        return lines(of: primary, isPrimary: true) + names.flatMap(lines)
            + parts.flatMap { lines(of: $0, isPrimary: false) } + [""]
    }
}

extension ListedKey.Part {
    fileprivate var ending: String {
        switch problem {
        case .revoked(let revocation)?: " [revoked: \(revocation.time.date)]"
        case .expired(let time)?: " [expired: \(time.date)]"
        default: expires.map { " [expires: \($0.date)]" } ?? ""
        }
    }
}

extension KeyFlags {
    /// Returns the initials of the uses that are set, in this order.
    fileprivate func letters(_ order: String) -> String {
        order.filter { letter in names.contains { $0.first == letter } }
    }
}

extension Trust {
    var validityLetter: String { self == .own ? "u" : self == .verified ? "f" : "-" }
    var validityName: String { self == .own ? "ultimate" : self == .verified ? "full" : "unknown" }
}

extension UserID {
    /// The digest by which gpg's listings name a user ID.
    fileprivate var gnuPGDigest: [UInt8]? {
        Hash.Algorithm.ripemd160.isAvailable ? Hash.Algorithm.ripemd160.digest(of: bytes) : nil
    }
}
