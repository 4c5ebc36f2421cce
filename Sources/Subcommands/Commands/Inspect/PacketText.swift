import OpenPGP
import Primitives
import Terminal

extension PacketSurvey.Entry {
    /// For `inspect --packets`: the packet's name, and its fields under it.
    var lines: [DisplayText] {
        let margin = String(repeating: "    ", count: depth)
        let head: String = "\(type) packet (type \(type.id))" + (length.map { ", \($0) bytes" } ?? "")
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
        case .stub: "offline or on a card"
        case .aead(let suite, let stringToKey, _): "\(suite), \(stringToKey)"
        case .cfb(let cipher, let stringToKey, _, _): "\(cipher) CFB, \(stringToKey)"
        case .unreadable(let error): error.description
        }
    }
}
