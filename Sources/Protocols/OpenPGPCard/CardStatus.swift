import Primitives

/// What a card tells without a PIN: its application related data (4.4.1).
package struct CardStatus: Sendable {
    /// What the card says about one slot. The fingerprint and the time are labels, which the card does not check.
    package struct Key: Sendable {
        /// The 20 bytes of the fingerprint, or nil if none is set.
        package let fingerprint: [UInt8]?
        package let created: Time?
        /// The slot's algorithm, or nil if it is an unknown one.
        package let algorithm: CardAlgorithm?
        package let needsTouch: Bool
        /// Whether a fingerprint is set or the card reports a key. Cards before version 3.4 report none, so only
        /// `Card.publicKey(in:)` can tell that their slot is empty.
        package let isPresent: Bool
        let attributes: [UInt8]
    }

    /// The 16 bytes of the application identifier (4.2.1).
    package let identifier: [UInt8]
    package let usesKDF: Bool
    private let keys: [Key]
    /// The seven PW status bytes.
    private var pinStatus: [UInt8] = []

    /// `touchFlags` has the first byte of each slot's user interaction flag.
    init(_ objects: DataObjects, touchFlags: [UInt8], usesKDF: Bool) throws(CardError) {
        guard let identifier = objects[0x4F], identifier.count == 16, identifier.starts(with: Card.application) else {
            throw .malformed("it lacks the application identifier")
        }
        guard let fingerprints = objects[0xC5], fingerprints.count >= 60 else {
            throw .malformed("it lacks the fingerprints")
        }
        (self.identifier, self.usesKDF) = (identifier, usesKDF)
        keys = CardSlot.allCases.map(\.index).map { index in
            func entry(in list: [UInt8]?, size: Int) -> [UInt8] {
                Array((list ?? []).dropFirst(index * size).prefix(size))
            }
            let fingerprint: [UInt8] = entry(in: fingerprints, size: 20)
            let seconds: Int = entry(in: objects[0xCD], size: 4).number
            let attributes: [UInt8] = objects[0xC1 + index] ?? []
            // The key information pairs each key's number with its origin, which is zero if there is no key.
            let isReported: Bool = entry(in: objects[0xDE], size: 2).dropFirst().number != 0
            return Key(
                fingerprint: fingerprint.isAllZeros ? nil : fingerprint,
                created: seconds == 0 ? nil : Time(seconds: seconds), algorithm: CardAlgorithm(attributes: attributes),
                needsTouch: touchFlags[index] != 0, isPresent: isReported || !fingerprint.isAllZeros,
                attributes: attributes)
        }
        try update(pinStatus: objects[0xC4] ?? [])
    }

    /// Returns the manufacturer and the serial number in an application identifier, as 12 hexadecimal digits.
    package static func serial(of identifier: [UInt8]) -> String { Array(identifier.dropFirst(8).prefix(6)).hex }

    package var serial: String { Self.serial(of: identifier) }

    /// The version of the specification that the card follows, such as "3.4".
    package var version: String { identifier[6...7].map { String($0, radix: 16) }.joined(separator: ".") }

    /// Whether the PIN must be verified again before each signature with the signing key.
    package var pinCountsForOneSignature: Bool { pinStatus[0] == 0 }

    package subscript(slot: CardSlot) -> Key { keys[slot.index] }

    package func triesLeft(_ pin: CardPIN) -> Int { Int(pinStatus[4 + pin.index]) }

    func maximumLength(of pin: CardPIN) -> Int { Int(pinStatus[1 + pin.index] & 0x7F) }

    /// Whether the card wants its PINs in PIN block format 2 (4.3.3), which is not implemented.
    var usesPINBlocks: Bool { (pinStatus[1] | pinStatus[3]) & 0x80 != 0 }

    mutating func update(pinStatus bytes: [UInt8]) throws(CardError) {
        guard bytes.count >= 7 else { throw .malformed("it lacks the PIN counters") }
        pinStatus = bytes
    }
}
