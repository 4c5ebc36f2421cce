import Primitives

/// A certificate that came in an Autocrypt or Autocrypt-Gossip field (Autocrypt Level 1, 2.1 and 3.6).
struct AutocryptField {
    private static let knownAttributes: Set<String> = ["addr", "prefer-encrypt", "keydata"]

    private let attributes: [String: String]
    /// The addresses for which the field may speak, or nil for any.
    private let addresses: Set<String>?

    /// Gossip stands in the encrypted part of a mail, which need not repeat the recipients.
    static func all(in header: MIMEHeader) -> [AutocryptField] {
        func addresses(in fields: [String]) -> Set<String> {
            Set(fields.flatMap { $0.split(whereSeparator: ",:;".contains) }.compactMap { UserID(String($0)).address })
        }
        func fields(_ name: String, for allowed: @autoclosure () -> Set<String>?) -> [AutocryptField] {
            let addresses: Set<String>? = header[name].isEmpty ? nil : allowed()
            return header[name].map { AutocryptField(attributes: FieldValue($0).parameters, addresses: addresses) }
        }
        let recipients: [String] = header["to"] + header["cc"] + header["reply-to"]
        return fields("autocrypt", for: addresses(in: header["from"]))
            + fields("autocrypt-gossip", for: recipients.isEmpty ? nil : addresses(in: recipients))
    }

    /// Returns the packets of the certificate, or throws if the field is not valid.
    func packets() throws -> Block {
        guard attributes.keys.allSatisfy({ Self.knownAttributes.contains($0) || $0.hasPrefix("_") }) else {
            throw InputError.invalidAutocrypt("it has a critical attribute that is not known")
        }
        guard let address = attributes["addr"], addresses?.contains(UserID.folded(address)) != false else {
            throw InputError.invalidAutocrypt("its address is not the one in the mail's other headers")
        }
        let digits = Lookahead(MemorySource(Array(attributes["keydata", default: ""].utf8)))
        guard let packets = try Base64Source(digits).collect(limit: .max), (try? Self.isCertificate(packets)) == true
        else { throw InputError.invalidAutocrypt("it holds no certificate") }
        return packets
    }

    /// A secret key must not come in through a header, which nobody looks at.
    private static func isCertificate(_ packets: Block) throws -> Bool {
        let reader = PacketReader(MemorySource(packets))
        guard try reader.peek() == .publicKey else { return false }
        while let type = try reader.peek() {
            guard type != .secretKey, type != .secretSubkey else { return false }
            try reader.take().drain()
        }
        return true
    }
}
