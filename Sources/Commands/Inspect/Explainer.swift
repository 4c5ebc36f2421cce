import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

/// Puts OpenPGP data into plain words, on standard output.
struct Explainer {
    /// Gives names to key IDs. A store that does not open is done without.
    let keyring: Keyring?

    func explainKeys(_ reader: KeyringReader) throws {
        var gap: [String] = []
        while let entry = try reader.next() {
            let lines: [String] =
                switch entry {
                case .certificate(let parsed): Self.lines(for: parsed)
                case .revocation(let signature): ["A revocation certificate"] + facts([revocation(signature)])
                case .unreadable(let name, let error):
                    ["\(name ?? "A key") cannot be read: \(error)".escapedForDisplay]
                }
            try Console.output.lines(gap + lines)
            gap = [""]
        }
    }

    func explainMessage(_ source: any Source, cleartextLength: Int?) throws {
        var found: [String] = cleartextLength.map { ["\(ByteCount($0)) of readable text"] } ?? []
        var types: Set<PacketType> = []
        var isRevocation: Bool = false
        try PacketSurvey.walk(source) { entry in
            types.insert(entry.type)
            if case .signature(let signature)? = entry.detail { isRevocation = signature.type == .keyRevocation }
            if found.count < Limit.recipients.maximum, let fact = fact(entry) { found.append(fact) }
        }
        let (title, command): (String, String) =
            if types.contains(where: \.isEncryptedData) {
                ("An encrypted message", "'cypher decrypt' opens it. Whether it is signed shows only then.")
            } else if !types.contains(.signature) {
                (types.contains(.literalData) ? "A message that is neither encrypted nor signed" : "Loose packets", "")
            } else if cleartextLength != nil || types.contains(.literalData) {
                ("A signed message", "The signature has not been checked: 'cypher verify' does that.")
            } else if isRevocation {
                ("A revocation certificate", "'cypher import' revokes the key with it, for good.")
            } else {
                ("A detached signature", "It has not been checked: 'cypher verify' does that.")
            }
        try Console.output.lines([title] + facts(found) + (command.isEmpty ? [] : [command]))
    }

    private func fact(_ entry: PacketSurvey.Entry) -> String? {
        let size: String = ByteCount(entry.length ?? 0).description
        return switch entry.detail {
        case .recipient(let packet)?: "for \(packet.recipient.map(name) ?? "a hidden recipient"), \(packet.algorithm)"
        case .password(let packet)?: "for a password: \(packet.stringToKey), \(packet.cipher)"
        case .container(let name)?: entry.type == .compressedData ? "compressed with \(name)" : "\(size) in \(name)"
        case .literalData(let isText, let header)?:
            "\(ByteCount((entry.length ?? header) - header)) of \(isText ? "text" : "data")"
        case .signature(let signature)? where signature.type == .keyRevocation: revocation(signature)
        case .signature(let signature)?:
            "signed by \(signature.issuer.map(name) ?? "an unnamed key") at \(signature.created.dateAndTime), "
                + "\(signature.publicKeyAlgorithm) with \(signature.hashAlgorithm)"
        case .unreadable(let error)?: "\(entry.type) packet: \(error)"
        default: nil
        }
    }

    private func revocation(_ signature: Signature) -> String {
        "revokes \(signature.issuer.map(name) ?? "a key") as of \(signature.created.date) (\(signature.revocationReason))"
    }

    private func name(_ handle: KeyHandle) -> String {
        guard let key = try? keyring?.keys(holding: handle).first else { return handle.description }
        return "\(handle) (\(key.name), \(key.standing.label(.plain)))"
    }

    private func facts(_ facts: [String]) -> [String] { facts.map { "  " + $0.escapedForDisplay } }

    private static func lines(for parsed: ParsedCertificate) -> [String] {
        let secrets: [SecretKeyPacket] = parsed.secrets.filter { !$0.isStub }
        let title: String =
            secrets.isEmpty
            ? "A certificate (a public key)"
            : secrets.allSatisfy(\.needsPassword)
                ? "A secret key, under a password" : "A secret key, NOT under a password"
        do {
            let summary: KeySummary = KeySummary(StoredKey(try parsed.verified()), at: .now)
            return [title] + summary.page(Console.output.style, isStored: false).map { $0.isEmpty ? "" : "  " + $0 }
        } catch {
            return [title, "  \(parsed.fingerprint.grouped)", "  cannot be used: \(error)".escapedForDisplay]
        }
    }
}
