import Primitives

/// A reason why the input cannot be read as OpenPGP.
package enum InputError: Error, Equatable, CustomStringConvertible {
    package enum Limit: Sendable { case armorHeaders, encodings, mixedBlanks, mailHeader, mailDepth, mailParts }

    case empty
    case foreign(ForeignFormat)
    /// GnuPG puts a colon before the revocation certificate that it makes with each key.
    case guardedRevocation
    case cutOffArmor
    case damagedArmor
    case damagedKeybox
    case damagedUTF16
    case badCleartextHeader
    /// A cleartext message was quoted, indented or rewrapped, and signed text is never repaired.
    case alteredCleartext
    case armorInHTML
    case urlSafeArmor
    /// Only the BEGIN or the END line of a block of keys is there. That may be mere prose, so it stops no other work.
    case incompleteBlock
    case missingMailSignature
    /// A mail has a detached signature outside the structure of PGP/MIME.
    case looseMailSignature
    case invalidAutocrypt(String)
    case overLimit(Limit)

    /// Whether the rest of the input can still be searched.
    var concernsOneBlock: Bool {
        switch self {
        case .guardedRevocation, .cutOffArmor, .damagedArmor, .badCleartextHeader, .alteredCleartext, .armorInHTML,
            .urlSafeArmor, .incompleteBlock, .missingMailSignature, .invalidAutocrypt, .overLimit(.armorHeaders):
            true
        case .empty, .foreign, .looseMailSignature, .damagedKeybox, .damagedUTF16, .overLimit: false
        }
    }

    package var description: String {
        switch self {
        case .empty: "empty input"
        case .foreign(let format): "this is \(format)"
        case .guardedRevocation:
            "this is a revocation certificate, guarded by a colon: without the colon before its BEGIN line, "
                + "it revokes the key for good"
        case .cutOffArmor: "the armor is cut off before its END line"
        case .damagedArmor: "the armor is damaged: its data is not base64"
        case .damagedKeybox: "the keybox is damaged or cut off"
        case .damagedUTF16: "the input starts as UTF-16 text but is damaged further on"
        case .badCleartextHeader: "the signed message has a header other than a well-formed Hash header"
        case .alteredCleartext: "the signed message was quoted, indented or rewrapped, and signed text is not repaired"
        case .armorInHTML: "the armor stands in HTML, as in a web page or an HTML mail, and its markup has changed it"
        case .urlSafeArmor: "the armor's data is in URL-safe base64, with - and _ in place of + and /"
        case .incompleteBlock: "a block of keys has lost its BEGIN line or its data"
        case .missingMailSignature: "the mail says that it is signed, and its signature part is missing or cut off"
        case .looseMailSignature:
            "the mail's signature is a mere attachment: it is over another file, or a mail server has rebuilt the mail"
        case .invalidAutocrypt(let reason): "the mail's Autocrypt header is not valid: \(reason)"
        case .overLimit(.mailHeader): "a header in the mail passes the limit of \(ByteCount(MIMEHeader.limit))"
        case .overLimit(.mailDepth): "the mail's parts are nested deeper than the limit of \(MailReader.depthLimit)"
        case .overLimit(.mailParts): "the mail passes the limit of \(MailReader.partLimit) parts"
        case .overLimit(.armorHeaders): "the armor headers pass the limit of \(ByteCount(ArmorHeaders.limit))"
        case .overLimit(.encodings):
            "the input is nested deeper than the limit of \(InputReader.encodingLimit) encodings"
        case .overLimit(.mixedBlanks):
            "a row of blanks passes the limit of \(LineTrimmer.runLimit) changes between spaces and tabs"
        }
    }
}

/// A format that people pass in place of OpenPGP data.
package enum ForeignFormat: Sendable, CustomStringConvertible {
    case sshKey, sshSignature, ageFile, ageKey, x509, pem, smime, agentKey, webPage, mail
    case zip, pdf, gzip, image
    case convertedBinary, otherBinary, plainText

    private static let magicNumbers: [([UInt8], ForeignFormat)] = [
        ([0x50, 0x4B, 3, 4], .zip), ([0x50, 0x4B, 5, 6], .zip), ([0x1F, 0x8B], .gzip), (Array("%PDF-".utf8), .pdf),
        ([0x89, 0x50, 0x4E, 0x47], .image), ([0xFF, 0xD8, 0xFF], .image), ([0x30, 0x82], .x509),
        ([0x30, 0x80], .smime),
        (Array("age-encryption.org/".utf8), .ageFile), (Array("(21:protected-private-key".utf8), .agentKey),
        (Array("(11:private-key".utf8), .agentKey), (Array("(20:shadowed-private-key".utf8), .agentKey),
    ]

    /// The more specific phrases come first.
    private static let phrases: [(String, ForeignFormat)] = [
        ("BEGIN OPENSSH PRIVATE KEY", .sshKey), ("BEGIN SSH2 ", .sshKey), ("PuTTY-User-Key-File", .sshKey),
        ("ssh-ed25519 AAAA", .sshKey), ("ssh-rsa AAAA", .sshKey), ("ssh-dss AAAA", .sshKey),
        ("ecdsa-sha2-nistp", .sshKey), ("@openssh.com AAAA", .sshKey), ("BEGIN SSH SIGNATURE", .sshSignature),
        ("BEGIN AGE ENCRYPTED FILE", .ageFile), ("AGE-SECRET-KEY-", .ageKey), ("AGE-PLUGIN-", .ageKey),
        ("pkcs7-", .smime), ("BEGIN PKCS7", .smime), ("BEGIN CMS", .smime), ("BEGIN CERTIFICATE", .x509),
        ("PRIVATE KEY-----", .pem), ("PUBLIC KEY-----", .pem),
        ("Key: (private-key", .agentKey), ("Key: (protected-private-key", .agentKey),
        ("Key: (shadowed-private-key", .agentKey), ("<!DOCTYPE html", .webPage), ("<!doctype html", .webPage),
        ("<html", .webPage),
    ]

    /// Recognises the binary format that `prefix` starts. Such a file is refused even if it has armor inside.
    init?(magicNumberOf prefix: Block) {
        guard let match = Self.magicNumbers.first(where: { prefix.starts(with: $0.0) }) else { return nil }
        self = match.1
    }

    /// Guesses from its start what a text without any armor is.
    init(text prefix: Block) {
        let match: ForeignFormat? = Self.phrases.first { prefix.position(ofText: $0.0) != nil }?.1
        self = match ?? (prefix.starts(with: "age1".utf8) ? .ageKey : .plainText)
    }

    package var description: String {
        switch self {
        case .sshKey: "an SSH key, not OpenPGP data"
        case .sshSignature: "an SSH signature, not OpenPGP data"
        case .ageFile: "an age file, not OpenPGP data"
        case .ageKey: "an age key, not OpenPGP data"
        case .x509: "an X.509 certificate or key, not OpenPGP data"
        case .pem: "a PEM key as used for TLS or SSH, not OpenPGP data"
        case .smime: "an S/MIME message, not OpenPGP data"
        case .agentKey: "a key file of GnuPG's agent, not an exported OpenPGP key"
        case .webPage: "a web page with no OpenPGP data in it"
        case .mail: "a mail with no OpenPGP data in it"
        case .zip: "a zip archive, not OpenPGP data"
        case .pdf: "a PDF document, not OpenPGP data"
        case .gzip: "a gzip file, not OpenPGP data"
        case .image: "an image, not OpenPGP data"
        case .convertedBinary: "binary data damaged by a text conversion"
        case .otherBinary: "not OpenPGP data"
        case .plainText: "plain text with no OpenPGP data in it"
        }
    }
}
