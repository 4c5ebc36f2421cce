import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

/// Puts OpenPGP data into plain words.
struct Explainer {
    /// Gives names to key IDs. A store that does not open is done without.
    let keyring: Keyring?

    func explain(_ entry: KeyringReader.Entry) -> Explanation {
        switch entry {
        case .certificate(let parsed): Self.explain(parsed)
        case .revocation(let signature):
            Explanation(
                kind: .revocation, title: "A revocation certificate",
                details: [DisplayText(revocation(signature))],
                advice: Self.revocationAdvice, signers: [signature.issuer])
        case .unreadable(let name, let error):
            Explanation(kind: .other, title: DisplayText("\(name ?? "A key") cannot be read: \(error)").string)
        }
    }

    func explainMessage(_ source: any Source, cleartextLength: Int?) throws -> Explanation {
        var entries: [PacketSurvey.Entry] = []
        var types: Set<PacketType> = cleartextLength == nil ? [] : [.literalData]
        try PacketSurvey.walk(source) { entry in
            types.insert(entry.type)
            if entry.detail != nil, entries.count < Limit.recipients.maximum { entries.append(entry) }
        }
        let signatures: [Signature] = entries.compactMap {
            if case .signature(let one)? = $0.detail { one } else { nil }
        }
        var explanation: Explanation = Self.outline(types, signatures.map(\.type))
        let text: [DisplayText] = cleartextLength.map { ["\(ByteCount($0)) of readable text"] } ?? []
        explanation.details = text + entries.compactMap(fact).map { DisplayText($0) }
        explanation.signers = signatures.map(\.issuer)
        for entry in entries {
            if case .recipient(let packet)? = entry.detail { explanation.recipients.append(packet.recipient) }
            if case .password? = entry.detail { explanation.passwordCount += 1 }
        }
        return explanation
    }

    private static let revocationAdvice: String = "'cypher import' revokes the key with it, for good."

    private static func outline(_ types: Set<PacketType>, _ signatures: [SignatureType]) -> Explanation {
        if types.contains(where: \.isEncryptedData) {
            Explanation(
                kind: .encryptedMessage, title: "An encrypted message",
                advice: "'cypher decrypt' opens it. Whether it is signed shows only then.")
        } else if types.isSuperset(of: [.literalData, .signature]) {
            Explanation(
                kind: .signedMessage, title: "A signed message",
                advice: "The signature has not been checked: 'cypher verify' does that.")
        } else if types.contains(.literalData) {
            Explanation(kind: .plainMessage, title: "A message that is neither encrypted nor signed")
        } else if signatures.contains(.keyRevocation) {
            Explanation(kind: .revocation, title: "A revocation certificate", advice: revocationAdvice)
        } else if signatures.contains(where: { !$0.isDocument }) {
            Explanation(kind: .other, title: "A signature that is not over data")
        } else if types.contains(.signature) {
            Explanation(
                kind: .signature, title: "A detached signature",
                advice: "It has not been checked: 'cypher verify' does that.")
        } else {
            Explanation(kind: .other, title: "Loose packets", advice: "'cypher inspect --packets' lists them.")
        }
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
                + (signature.type.isDocument ? "" : " (\(signature.type))")
        case .unreadable(let error)?: "\(entry.type) packet: \(error)"
        default: nil
        }
    }

    private func revocation(_ signature: Signature) -> String {
        "revokes \(signature.issuer.map(name) ?? "a key") as of \(signature.created.date) (\(signature.revocationReason))"
    }

    private func name(_ handle: KeyHandle) -> String {
        guard let key = try? keyring?.search(handle.description).first else { return handle.description }
        return "\(handle) (\(key.name), \(key.trust.label(.plain).string))"
    }

    private static func explain(_ parsed: ParsedCertificate) -> Explanation {
        let secrets: [SecretKeyPacket] = parsed.secrets.filter { !$0.isStub }
        let title: String =
            secrets.isEmpty
            ? "A certificate (a public key)"
            : secrets.allSatisfy(\.needsPassword)
                ? "A secret key, under a password" : "A secret key, NOT under a password"
        var explanation = Explanation(kind: secrets.isEmpty ? .certificate : .secretKey, title: title)
        if !secrets.isEmpty, !secrets.contains(where: { $0.publicKey.fingerprint == parsed.fingerprint }) {
            explanation.advice = "It holds the secrets of subkeys only, not that of the primary key."
        }
        do {
            let certificate: Certificate = try parsed.verified()
            certificate.warnOfUncheckedRevocations()
            // Version 6 puts the key before its revocation (RFC 9580, 10.1.2).
            if secrets.isEmpty, certificate.revocation != nil, certificate.packets.count == 2 {
                explanation = Explanation(
                    kind: .revocation, title: "A revocation certificate", advice: revocationAdvice)
            }
            let summary = KeySummary(StoredKey(certificate), at: .now)
            explanation.key = summary
            explanation.details = summary.page(Console.output.style, isStored: false)
        } catch {
            explanation.details = [DisplayText(parsed.fingerprint.grouped), "cannot be used: \(error)"]
        }
        return explanation
    }
}
