import Primitives

/// Stands for the user where a card needs them.
package protocol CardHolder {
    /// `purpose` completes "the PIN is needed to".
    func pin(_ kind: CardPIN, of card: CardStatus, to purpose: String) throws -> SecretBytes
    /// The card is about to wait for a touch, and will not say so itself.
    func willWaitForTouch(_ card: CardStatus)
}
