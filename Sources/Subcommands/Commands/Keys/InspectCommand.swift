import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let inspect: Self = Command(
        name: "inspect",
        summary: "Say what an OpenPGP file is, for whom and by whom",
        details: "It changes nothing, asks for nothing, and shows neither secret keys nor the text of a message.",
        examples: [
            Example("Look at a key before importing it", "cypher inspect bob.asc"),
            Example("See the structure of a message", "cypher inspect --packets letter.asc"),
        ],
        operands: [.input],
        options: [.packets, .json],
        section: Section.keys
    ) { arguments, context in
        try arguments.exclusive(.packets, .json)
        let input: InputReader =
            switch try LinkOrData(arguments.value(.input) ?? "-", context.files) {
            case .link(let link): try ImportLink.contents(of: link)
            case .data(let input): input
            }
        input.passesGuard = true
        let inspector = Inspector(keyring: try? Keyring(unattendedIn: context.home()))
        var objects: [JSON] = []
        var gap: [DisplayText] = []
        func paragraph(_ lines: [DisplayText]) throws {
            try Console.output.lines(gap + lines)
            gap = [""]
        }
        func emit(_ inspection: Inspection) throws {
            if arguments.has(.json) { objects.append(inspection.json) } else { try paragraph(inspection.lines) }
        }
        var (ownDamage, otherDamage): (InputError?, InputError?) = (nil, nil)
        let visitor = InputReader.Visitor { section, origin in
            var section: InputReader.Section = section
            let holdsKeys: Bool = try section.keyContent() != nil
            let (source, textSize) = try section.packets()
            if arguments.has(.packets) {
                try paragraph(textSize.map { ["Cleartext, \($0) bytes"] } ?? [])
                try PacketSurvey.walk(source) { try Console.output.lines($0.lines) }
            } else if holdsKeys {
                let reader = KeyringReader(source)
                while let entry = try reader.next() { try emit(inspector.inspect(entry)) }
            } else {
                try emit(inspector.inspectMessage(source, cleartextSize: textSize, origin))
            }
        } damage: { error, origin in
            // A reply often quotes only the start of a message, which is no fault of the input.
            if origin.distance > 0 || error == .incompleteBlock {
                otherDamage = error
            } else {
                ownDamage = ownDamage ?? error
            }
        }
        try input.visit(visitor)
        if let error = ownDamage ?? (objects.isEmpty && gap.isEmpty ? otherDamage : nil) { throw error }
        if let otherDamage { Console.note("skipped part of the input: \(otherDamage)") }
        if arguments.has(.json) { try Console.output.json(.array(objects)) }
    }
}

/// What one part of a file is, in words and as JSON.
private struct Inspection {
    enum Kind: String {
        case certificate, secretKey, revocation, encryptedMessage, signedMessage, plainMessage, signature, other
    }

    let kind: Kind
    let title: String
    var details: [DisplayText] = []
    var advice: String?
    var key: KeySummary?
    /// The recipients' keys, with nil for a hidden recipient.
    var recipients: [KeyHandle?] = []
    var passwordCount: Int = 0
    /// The issuers that its signatures name. No signature has been checked.
    var signers: [KeyHandle?] = []
    /// Whether every recipient's key is post-quantum, or else every signature. It is nil where there are none.
    var isPostQuantum: Bool?

    var lines: [DisplayText] {
        [DisplayText(title)] + details.map { $0.isEmpty ? "" : "  " + $0 } + (advice.map { [DisplayText($0)] } ?? [])
    }

    var json: JSON {
        [
            "kind": .string(kind.rawValue), "description": .string(title), "key": key?.fileJSON ?? .null,
            "recipients": .array(recipients.map { JSON($0?.description) }), "passwords": .number(passwordCount),
            "claimedSigners": .array(signers.map { JSON($0?.description) }), "postQuantum": JSON(isPostQuantum),
        ]
    }
}

/// Puts OpenPGP data into plain words.
private struct Inspector {
    /// The keyring that gives names to key IDs. If the store does not open, they go without names.
    let keyring: Keyring?

    func inspect(_ entry: KeyringReader.Entry) -> Inspection {
        switch entry {
        case .certificate(let parsed): Self.inspect(parsed)
        case .revocation(let signature):
            Inspection(
                kind: .revocation, title: "A revocation certificate",
                details: [DisplayText(revocation(signature))],
                advice: Self.revocationAdvice, signers: [signature.issuer])
        case .unreadable(let name, let error):
            Inspection(kind: .other, title: DisplayText("\(name ?? "A key") cannot be read: \(error)").string)
        }
    }

    func inspectMessage(_ source: any Source, cleartextSize: Int?, _ origin: Origin) throws -> Inspection {
        var entries: [PacketSurvey.Entry] = []
        var types: Set<PacketType> = cleartextSize != nil || origin.signsMail ? [.literalData] : []
        try PacketSurvey.walk(source) { entry in
            types.insert(entry.type)
            if entry.detail != nil, entries.count < Limit.recipients.maximum { entries.append(entry) }
        }
        let signatures: [Signature] = entries.compactMap {
            if case .signature(let one)? = $0.detail { one } else { nil }
        }
        var inspection: Inspection = Self.outline(types, signatures.map(\.type))
        let text: [DisplayText] = cleartextSize.map { ["\(ByteCount($0)) of readable text"] } ?? []
        let place: [DisplayText] =
            (origin.signsMail ? ["a PGP/MIME mail"] : [])
            + (origin.distance > 0 || origin.isCopy ? ["quoted, forwarded or a copy"] : [])
        inspection.details = place + text + entries.compactMap(fact).map { DisplayText($0) }
        inspection.signers = signatures.map(\.issuer)
        for entry in entries {
            if case .recipient(let packet)? = entry.detail { inspection.recipients.append(packet.recipient) }
            if case .password? = entry.detail { inspection.passwordCount += 1 }
        }
        let toKeys: [Bool] = entries.filter { $0.type == .publicKeyEncryptedSessionKey }.map {
            if case .recipient(let packet)? = $0.detail {
                packet.algorithm.isPostQuantum && packet.algorithm.canEncrypt
            } else {
                false
            }
        }
        let byKeys: [Bool] = signatures.map {
            $0.version == 6 && $0.publicKeyAlgorithm.isPostQuantum && $0.publicKeyAlgorithm.canSign
        }
        let parts: [Bool] = toKeys.isEmpty ? byKeys : toKeys
        if !parts.isEmpty {
            inspection.isPostQuantum = !parts.contains(false)
            let reason: DisplayText = parts.contains(true) ? ": it is only as strong as its classical keys" : ""
            inspection.details.append(parts.contains(false) ? "not post-quantum" + reason : "post-quantum")
        }
        return inspection
    }

    private static let revocationAdvice: String = "'cypher import' revokes the key with it, for good."

    private static func outline(_ types: Set<PacketType>, _ signatures: [SignatureType]) -> Inspection {
        if types.contains(where: \.isEncryptedData) {
            Inspection(
                kind: .encryptedMessage, title: "An encrypted message",
                advice: "'cypher decrypt' opens it. Whether it is signed shows only then.")
        } else if types.isSuperset(of: [.literalData, .signature]) {
            Inspection(
                kind: .signedMessage, title: "A signed message",
                advice: "The signature has not been checked: 'cypher verify' does that.")
        } else if types.contains(.literalData) {
            Inspection(kind: .plainMessage, title: "A message that is neither encrypted nor signed")
        } else if signatures.contains(.keyRevocation) {
            Inspection(kind: .revocation, title: "A revocation certificate", advice: revocationAdvice)
        } else if signatures.contains(where: { !$0.isDocument }) {
            Inspection(kind: .other, title: "A signature that is not over data")
        } else if types.contains(.signature) {
            Inspection(
                kind: .signature, title: "A detached signature",
                advice: "It has not been checked: 'cypher verify' does that.")
        } else {
            Inspection(kind: .other, title: "Loose packets", advice: "'cypher inspect --packets' lists them.")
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

    private static func inspect(_ parsed: ParsedCertificate) -> Inspection {
        let secrets: [SecretKeyPacket] = parsed.secrets.filter { !$0.isStub }
        let protection = secrets.allSatisfy(\.needsPassword) ? "under a password" : "NOT under a password"
        let title = secrets.isEmpty ? "A certificate (a public key)" : "A secret key, \(protection)"
        var inspection = Inspection(kind: secrets.isEmpty ? .certificate : .secretKey, title: title)
        if !secrets.isEmpty, !secrets.contains(where: { $0.publicKey.fingerprint == parsed.fingerprint }) {
            inspection.advice = "It holds the secrets of subkeys only, not that of the primary key."
        }
        inspection.advice = parsed.stubAdvice ?? inspection.advice
        do {
            let certificate: Certificate = try parsed.verified()
            certificate.warnOfUncheckedRevocations()
            // Version 6 puts the key before its revocation (RFC 9580, 10.1.2).
            if secrets.isEmpty, certificate.revocation != nil, certificate.packets.count == 2 {
                inspection = Inspection(kind: .revocation, title: "A revocation certificate", advice: revocationAdvice)
            }
            var summary = KeySummary(StoredKey(certificate), at: .now)
            summary.secretsInFile = secrets.map(\.publicKey.fingerprint)
            inspection.key = summary
            inspection.details = summary.page(Console.output.style)
        } catch {
            inspection.details = [DisplayText(parsed.fingerprint.grouped), "cannot be used: \(error)"]
        }
        return inspection
    }
}

extension PacketSurvey.Entry {
    /// The packet's name with its fields under it, for `inspect --packets`.
    fileprivate var lines: [DisplayText] {
        let margin = String(repeating: "    ", count: depth)
        let head = "\(type) packet (type \(type.id))" + (length.map { ", \($0) bytes" } ?? "")
        return [DisplayText(margin + head)] + fields.map { "\(margin)  \($0)" }
    }

    private var fields: [String] {
        switch detail {
        case .key(let key, let protection)?:
            [
                "version \(key.version), \(key.algorithmName), made \(key.created.dateAndTime)",
                "fingerprint \(key.fingerprint)",
            ]
                + (protection.map { ["secret: \($0.summary)"] } ?? [])
        case .userID(let userID)?: [userID.text]
        case .signature(let signature)?:
            [
                "version \(signature.version), \(signature.type), \(signature.publicKeyAlgorithm), \(signature.hashAlgorithm)",
                "by \(signature.issuer?.description ?? "an unnamed key"), made \(signature.created.dateAndTime)",
                "hashed subpackets: " + signature.hashed.map(\.summary).joined(separator: ", "),
            ]
        case .onePassSignature(let packet)?:
            ["\(packet.type), \(packet.publicKeyAlgorithm), \(packet.hashAlgorithm), by \(packet.issuer)"]
        case .recipient(let packet)?:
            [
                "version \(packet.version), \(packet.algorithm), for \(packet.recipient?.description ?? "a hidden recipient")"
            ]
        case .password(let packet)?:
            ["version \(packet.version), \(packet.cipher) \(packet.mode?.description ?? "CFB"), \(packet.stringToKey)"]
        case .container(let name)?: [name]
        case .literalData(let isText, _)?: [isText ? "text" : "binary"]
        case .unreadable(let error)?: [error.description]
        case nil: []
        }
    }
}

extension Subpacket {
    fileprivate var summary: String { (kind.map { "\($0)" } ?? "type \(id)") + (isCritical ? " (critical)" : "") }
}

extension SecretKeyPacket.Protection {
    fileprivate var summary: String {
        switch self {
        case .none: "not protected"
        case .stub(let card): card != nil ? "on a smart card" : "offline"
        case .aead(let suite, let stringToKey, _): "\(suite), \(stringToKey)"
        case .cfb(let cipher, let stringToKey, _, _): "\(cipher) CFB, \(stringToKey)"
        case .unreadable(let error): error.description
        }
    }
}

extension Option {
    fileprivate static let packets: Option = .flag("packets", help: "List the packets")
}
