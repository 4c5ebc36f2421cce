import Primitives

extension SecretBytes {
    private static let fewestCharacters: Int = 12
    private static let fewestDigits: Int = 20

    /// Whether a passphrase is too short to resist guessing, or only repeats a text that is. The rule knows no words,
    /// so one that passes may still be weak.
    package var isEasyToGuess: Bool {
        let text: Block = repeatedPart.block
        let isNumber: Bool = text.allSatisfy { (UInt8(ascii: "0")...UInt8(ascii: "9")).contains($0) }
        return text.count { !UTF8.isContinuation($0) } < (isNumber ? Self.fewestDigits : Self.fewestCharacters)
    }

    /// The shortest beginning that the rest repeats at least once, or else the whole. A beginning that is too long to
    /// be weak, even at four bytes to a character, is not looked for.
    private var repeatedPart: SecretBytes {
        let sizes: StrideThrough<Int> = stride(from: 1, through: min(count / 2, 4 * Self.fewestCharacters), by: 1)
        return prefix(sizes.first { dropFirst($0) == dropLast($0) } ?? count)
    }
}
