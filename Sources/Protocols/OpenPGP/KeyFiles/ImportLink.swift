import Primitives

/// A certificate as a URL, for QR codes: `cypher://import/v1/` and its packets in unpadded base64url.
package enum ImportLink {
    package enum Problem: Error, CustomStringConvertible {
        case unknownKind, damaged, holdsSecret

        package var description: String {
            switch self {
            case .unknownKind: "this cypher:// link is not one for importing a key, in version 1"
            case .damaged: "the link is damaged or cut off"
            case .holdsSecret: "the link holds a secret key, and a link is only for certificates"
            }
        }
    }

    package static let scheme: String = "cypher://"
    /// Far more than any QR code holds.
    package static let limit: Int = 64 << 10
    private static let prefix: String = scheme + "import/v1/"

    /// Photos, superseded self-signatures and the signatures of others are left out, for room.
    package static func text(for certificate: Certificate, at time: Time) -> String {
        let lean: Certificate = certificate.filtered { $0.key != nil || $0.userID != nil }
        return prefix + Base64.urlSafe.encode(lean.withoutSupersededBindings(at: time).essentialPackets.encoded)
    }

    /// Returns what the link carries, whatever that is.
    package static func contents(of text: String) throws -> InputReader {
        let link: String = text.filter { !$0.isWhitespace }
        guard link.lowercased().hasPrefix(prefix) else { throw Problem.unknownKind }
        guard let bytes = Base64.urlSafe.decode(link.dropFirst(prefix.count).prefix { $0 != "=" }) else {
            throw Problem.damaged
        }
        return InputReader(MemorySource(bytes))
    }

    /// Of a link that is damaged, only the revocations are taken.
    package static func keys(in text: String) throws -> KeyFile {
        var keys = KeyFile()
        try keys.read(contents(of: text))
        guard !keys.certificates.contains(where: \.hasSecrets) else { throw Problem.holdsSecret }
        guard !keys.skipped.isEmpty else { return keys }
        guard !keys.allRevocations.isEmpty else { throw Problem.damaged }
        return keys.revocationsAlone(because: Problem.damaged)
    }
}
