import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

// The small tools that scripts use gpg for.

extension Call {
    /// Lists the lines of each packet that scripts read. Nothing inside encrypted data is listed, but it is decrypted
    /// unless `--list-only` is given, since scripts try a passphrase that way.
    func listPackets() throws {
        let input: InputReader = try reader(operands(...1, "[filename]").first)
        let copy: any Spool = Resources.system.makeSpool()
        var isEncrypted = false
        do {
            while let section = try input.next() {
                try PacketSurvey.walk(Tee(section.packets().0, copyingTo: copy)) { entry in
                    isEncrypted = isEncrypted || entry.type.isEncryptedData
                    try File.standardOutput.write(Block(Array(entry.gnuPGText.utf8)))
                }
            }
        } catch {
            throw try unreadable(error)
        }
        if isEncrypted { try read(InputReader(copy.replay()), at: nil, to: MessageOutput(nil)) }
    }

    /// Prints the SHA-2 digest of each file.
    func printDigests() throws {
        let words: [String] = try operands(1..., "algo [files]")
        guard let algorithm = HashAlgorithm(gnuPGName: words[0]), !algorithm.isWeak else {
            throw CodedError(.unknownAlgorithm, "--print-md does not take \"\(words[0])\" in cypher")
        }
        for path in words.count > 1 ? words.dropFirst().map(Optional.some) : [nil] {
            let (input, hash) = (try source(path), try algorithm.start())
            while let block = try input.next() { hash.update(block) }
            guard options.has(.withColons) else {
                try Console.output.lines(Self.lines(of: hash.digest(), after: path.map { "\($0): " } ?? ""))
                continue
            }
            let name: String = path?.escaping(["%", ":"], after: "%") ?? ""
            try Console.output.line("\(name):\(algorithm.id):\(hash.digest().hex):")
        }
    }

    /// Writes random bytes, in one line of base64 with `--armor`. Every level of quality gets the best.
    func generateRandom() throws {
        let (words, limit): ([String], Int) = (try operands(2...2, "0|1|2 count"), 16 << 20)
        guard ["0", "1", "2"].contains(words[0]), let count = Int(words[1]), (1...limit).contains(count) else {
            throw Failure(.other, "--gen-random takes a level up to 2, and a count from 1 to \(limit)")
        }
        let bytes: [UInt8] = Random.bytes(count)
        let output: Output = try output(isBinary: !options.has(.armor), isPrivate: true)
        try output.sink.write(Block(options.has(.armor) ? Array("\(Base64.standard.encode(bytes))\n".utf8) : bytes))
        try output.sink.finish()
        try output.commit()
    }

    /// gpg fills 80 columns with groups of eight digits, and gives a long label a line of its own.
    private static func lines(of digest: [UInt8], after label: String) -> [DisplayText] {
        let width: Int = label.utf8.count
        guard width <= 40 else { return ["\(label)"] + lines(of: digest, after: "") }
        let groups: [String] = stride(from: 0, to: digest.count, by: 4).map { Array(digest[$0..<$0 + 4]).hex }
        let perLine: Int = (81 - width) / 9
        return stride(from: 0, to: groups.count, by: perLine).map { first in
            let margin: String = first == 0 ? label : String(repeating: " ", count: max(width, 1))
            return "\(margin)\(groups.dropFirst(first).prefix(perLine).joined(separator: " "))"
        }
    }
}

extension PacketSurvey.Entry {
    /// The packet's heading as gpg prints it, and its main fields.
    fileprivate var gnuPGText: String {
        let lines: [String] =
            switch detail {
            case .recipient(let packet):
                [
                    ":pubkey enc packet: version \(packet.version), algo \(packet.algorithm.id), keyid \(packet.recipient.keyIDText)"
                ]
            case .password(let packet):
                [
                    ":symkey enc packet: version \(packet.version), cipher \(packet.cipher.id), aead \(packet.mode?.id ?? 0),"
                        + "s2k \(packet.stringToKey.id), hash \(packet.stringToKey.hash?.id ?? 0)"
                ]
            case .onePassSignature(let packet): [":onepass_sig packet: keyid \(packet.issuer.keyID)"]
            case .signature(let signature): Self.lines(of: signature)
            case .key(let key, let protection):
                [
                    ":\(protection == nil ? "public" : "secret") \(type == .publicKey || type == .secretKey ? "" : "sub ")key packet:",
                    "version \(key.version), algo \(key.algorithm.id), created \(key.created.seconds), expires 0",
                    "keyid: \(key.fingerprint.keyID)",
                ]
            case .userID(let userID):
                [":user ID packet: \"\(userID.text.escaping(["\""], after: "\\x", isLowercase: true))\""]
            case .literalData: [":literal data packet:"]
            case _ where type == .compressedData: [":compressed packet:"]
            case _ where type.isEncryptedData: [":encrypted data packet:"]
            default: [":unknown packet: type \(type.id)"]
            }
        return lines.map { DisplayText($0).string }.joined(separator: "\n\t") + "\n"
    }

    private static func lines(of signature: Signature) -> [String] {
        let fields: [String] = [
            ":signature packet: algo \(signature.publicKeyAlgorithm.id), keyid \(signature.issuer.keyIDText)",
            "version \(signature.version), created \(signature.created.seconds), md5len 0, "
                + "sigclass 0x\([signature.type.id].hex.lowercased())",
            "digest algo \(signature.hashAlgorithm.id)",
        ]
        guard let issuer = signature.hashed.last(where: { $0.kind == .issuerFingerprint })?.body,
            let version = issuer.first
        else { return fields }
        return fields + [
            "hashed subpkt 33 len \(issuer.count) (issuer fpr v\(version) \(Array(issuer.dropFirst()).hex))"
        ]
    }
}
