import Primitives

/// The reason why a card did not do what it was asked. No case carries secret bytes.
package enum CardError: Error, Equatable, CustomStringConvertible {
    case notOpenPGP
    case wrongPIN(CardPIN, triesLeft: Int)
    case blocked(CardPIN)
    /// The PIN's length in bytes is outside this range. The PIN was not sent.
    case pinLength(CardPIN, ClosedRange<Int>)
    case notTouched
    case unsupported(CardAlgorithm)
    case emptySlot(CardSlot)
    case terminated
    /// The card answered with a status word that has no case of its own. `step` completes "refused to".
    case refused(step: String, status: UInt16)
    case malformed(String)

    package var isRejectedPIN: Bool {
        switch self {
        case .wrongPIN, .blocked: true
        default: false
        }
    }

    package var description: String {
        switch self {
        case .notOpenPGP: "the card is not an OpenPGP card"
        case .wrongPIN(let pin, let tries):
            "wrong \(pin) for the card: \(tries) \(tries == 1 ? "try" : "tries") left"
        case .blocked(.resetCode): "the card's reset code is blocked, or was never set"
        case .blocked(let pin): "the card's \(pin) is blocked"
        case .pinLength(let pin, let range):
            "the card's \(pin) must have \(range.lowerBound) to \(range.upperBound) characters"
        case .notTouched: "the card was not touched in time"
        case .unsupported(let algorithm): "the card does not take this \(algorithm) key"
        case .emptySlot(let slot): "the card has no \(slot) key"
        case .terminated: "the card is terminated, and works again only after a factory reset"
        case .refused(let step, let status): "the card refused to \(step) (status \(status.bigEndianBytes(2).hex))"
        case .malformed(let reason): "cannot use the card's answer: \(reason)"
        }
    }
}
