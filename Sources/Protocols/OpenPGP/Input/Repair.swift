import Primitives

/// Something irregular in the input that was read in the only way it can be meant. The user should hear of it.
package enum Repair: Sendable, CustomStringConvertible {
    case byteOrderMark, utf16, extraBase64, urlSafeBase64, keybox, padding
    case lineEnds, joinedLines, escapes, indentation, quoting, quotedPrintable, oddSpaces, blankLines
    case typographicDashes, dashEscapes, markerLine, headers, missingPadding, wrongChecksum
    case surroundingText, unsignedText, unescapedDash
    case mail, otherParts, olderMessage, signedInside
    case keptBinary, changedBinary

    /// Whether the user could be misled about what is protected or whole, were they not told.
    package var isWarning: Bool { [.unsignedText, .otherParts, .changedBinary].contains(self) }

    package var description: String {
        switch self {
        case .byteOrderMark: "skipped a byte-order mark"
        case .utf16: "converted the input from UTF-16"
        case .extraBase64: "decoded an extra layer of base64"
        case .urlSafeBase64: "decoded an extra layer of URL-safe base64"
        case .padding: "ignored padding after the end of the OpenPGP data"
        case .keybox: "read the certificates out of a GnuPG keybox"
        case .lineEnds: "repaired unusual line ends in the armor"
        case .joinedLines: "repaired armor whose lines were joined"
        case .escapes: "undid backslash escapes in the armor"
        case .indentation: "removed indentation from the armor"
        case .quoting: "removed reply quoting from the armor"
        case .quotedPrintable: "undid quoted-printable encoding in the armor"
        case .oddSpaces: "removed no-break or invisible spaces from the armor"
        case .blankLines: "skipped blank lines in the armor"
        case .typographicDashes: "read typographic dashes in the armor as hyphens"
        case .dashEscapes: "undid the dash-escaping of the armor"
        case .markerLine: "repaired a malformed BEGIN or END line"
        case .headers: "skipped malformed armor headers"
        case .missingPadding: "restored the missing base64 padding"
        case .wrongChecksum: "ignored an armor checksum that does not match"
        case .surroundingText: "ignored text around the OpenPGP data"
        case .unsignedText: "ignored text outside the signed message, which is not signed"
        case .unescapedDash: "kept a line of the signed text whose leading dash is not escaped"
        case .mail: "read the input as a mail, whose headers are neither signed nor encrypted"
        case .otherParts: "ignored the other parts of the mail, which this signature or encryption does not cover"
        case .olderMessage: "ignored a message that is only quoted or forwarded"
        case .signedInside:
            "the decrypted mail has a signature inside, which was not checked: name a signer, or pass it on to verify"
        case .keptBinary: "the data is marked as text and is binary, so its line ends were left as they are"
        case .changedBinary: "the data is marked as text and seems to be binary, and its CRLF line ends became LF"
        }
    }
}

/// Passes on each kind of repair once.
struct RepairLog: Sendable {
    private let seen: Locked<Set<Repair>> = Locked([])
    private let listener: @Sendable (Repair) -> Void

    init(_ listener: @escaping @Sendable (Repair) -> Void = { _ in }) { self.listener = listener }

    func has(_ repair: Repair) -> Bool { seen.withLock { $0.contains(repair) } }

    func report(_ repair: Repair?) {
        if let repair, seen.withLock({ $0.insert(repair).inserted }) { listener(repair) }
    }
}
