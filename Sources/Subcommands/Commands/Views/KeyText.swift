import Keyring
import OpenPGP
import Primitives
import Sealing
import Terminal

extension KeySummary {
    /// For `list`.
    func entry(_ style: Style) -> [DisplayText] {
        let last: String? = revokedUserIDs.first.map { "\($0) (revoked user ID)" }
        let names: [String] = userIDs.isEmpty ? [last ?? "(no user ID)"] : userIDs
        let facts: [DisplayText] = [primary.state(style), stored.trust.label(style), "\(primary.key.algorithmName)"]
        return names.enumerated().map { $0 == 0 ? style.bold(DisplayText($1)) : DisplayText($1) }
            + ["  \(stored.fingerprint.grouped)", "  " + facts.joined(separator: style.dim(" · "))]
    }

    /// For `show` and `inspect`.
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
            !stored.hasSecret(part.key)
            ? "its secret is not here"
            : stored.backedUp.contains(part.key.fingerprint)
                ? "secret, backed up" : style.yellow("secret, not backed up")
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
    /// In fours, to be read aloud. Commands take it back in this form.
    var grouped: String {
        let groups: [String] = stride(from: 0, to: bytes.count, by: 2).map { Array(bytes[$0...].prefix(2)).hex }
        let half: Int = groups.count / 2
        return [groups[..<half], groups[half...]].map { $0.joined(separator: " ") }.joined(separator: "  ")
    }
}
