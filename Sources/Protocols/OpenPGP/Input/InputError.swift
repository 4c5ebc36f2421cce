import Primitives

/// A reason why the input cannot be read as OpenPGP.
package enum InputError: Error, Equatable, CustomStringConvertible {
    package enum Limit: Sendable { case armorHeaders, encodings, mixedBlanks }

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
    case overLimit(Limit)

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
        case .overLimit(.armorHeaders): "the armor headers pass the limit of \(ByteCount(ArmorHeaders.limit))"
        case .overLimit(.encodings):
            "the input is nested deeper than the limit of \(InputReader.encodingLimit) encodings"
        case .overLimit(.mixedBlanks):
            "a row of blanks passes the limit of \(LineTrimmer.runLimit) changes between spaces and tabs"
        }
    }
}
