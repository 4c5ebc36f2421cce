import OpenPGP
import Terminal

/// What one part of a file is, in words and as JSON.
struct Explanation {
    enum Kind: String {
        case certificate, secretKey, revocation, encryptedMessage, signedMessage, plainMessage, signature, other
    }

    let kind: Kind
    let title: String
    var details: [DisplayText] = []
    var advice: String?
    var key: KeySummary?
    /// Nil for a hidden one.
    var recipients: [KeyHandle?] = []
    var passwordCount: Int = 0
    /// Whom its signatures name. None has been checked.
    var signers: [KeyHandle?] = []

    var lines: [DisplayText] {
        [DisplayText(title)] + details.map { $0.isEmpty ? "" : "  " + $0 } + (advice.map { [DisplayText($0)] } ?? [])
    }

    var json: JSON {
        [
            "kind": .string(kind.rawValue), "description": .string(title), "key": key?.publicJSON ?? .null,
            "recipients": .array(recipients.map { JSON($0?.description) }), "passwords": .number(passwordCount),
            "claimedSigners": .array(signers.map { JSON($0?.description) }),
        ]
    }
}
