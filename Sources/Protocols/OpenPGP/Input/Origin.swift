import Primitives

/// Where in an input a block of OpenPGP data stands.
package struct Origin: Sendable {
    /// How far the block is from what the sender wrote, which has zero. Each level of quoting or forwarding adds one.
    package var distance: Int = 0
    package var isInMail: Bool = false
    /// Whether the block is the signature of a PGP/MIME mail, or the signed part with that signature.
    package var signsMail: Bool = false
    /// Whether the block is in a later alternative of a mail, whose earlier one has had OpenPGP data.
    package var isCopy: Bool = false
    /// What the block says that it is, or nil if it is binary data.
    var claim: Content?
    var alteration: Alteration?
}

/// A form that changes text, and that is not undone. Signed text in such a form can fail to match and still be honest.
package enum Alteration: Sendable, CustomStringConvertible {
    case html, quotedPrintable, flowedText

    package var description: String {
        switch self {
        case .html: "it stands in HTML"
        case .quotedPrintable: "it is still in quoted-printable, and the mail's header is missing"
        case .flowedText: "it was sent as format=flowed, which lets a mail program wrap its lines"
        }
    }
}

extension Block {
    /// Whether the text has one of the tags that web pages and HTML mail put around or into armor.
    var hasHTMLTags: Bool {
        let lowered = Block(map { $0.isLetter ? $0 | 0x20 : $0 })
        let tags: [String] = [
            "<html", "<!doctype html", "<br>", "<br/", "<br ", "<p>", "<pre>", "<pre ", "<div", "</p>", "</div",
            "<span",
        ]
        return tags.contains { lowered.position(ofText: $0) != nil }
    }
}
