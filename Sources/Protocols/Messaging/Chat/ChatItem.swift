import Primitives

/// An item that one side of a chat sends the other. Items arrive once and in order.
package enum ChatItem {
    case name(Name)
    /// The sender wants lines to be kept for this many seconds, or not at all if it is nil.
    case retentionRequest(Int?)
    /// A line carries the lifetime that was agreed when it was sent.
    case line(Block, sent: Time, lifetime: Int?)
    case goodbye

    package init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        switch try cursor.byte() {
        case 1: self = .name(try Name(reading: &cursor))
        case 2: self = .retentionRequest(try Self.lifetime(&cursor))
        case 3:
            let sent = Time(seconds: Int(clamping: try cursor.integer(UInt64.self)))
            let lifetime: Int? = try Self.lifetime(&cursor)
            self = .line(try cursor.line(), sent: sent, lifetime: lifetime)
        case 4: self = .goodbye
        default: throw FrameError.malformed
        }
        try cursor.finish()
    }

    package var encoded: Block {
        switch self {
        case .name(let name): return Block([1] + name.encoded)
        case .retentionRequest(let lifetime): return Block([2] + (lifetime ?? 0).bigEndianBytes(4))
        case .line(let text, let sent, let lifetime):
            let fields: [UInt8] = max(0, sent.seconds).bigEndianBytes(8) + (lifetime ?? 0).bigEndianBytes(4)
            return Block(joining: [[3] + fields, text])
        case .goodbye: return [4]
        }
    }

    private static func lifetime(_ cursor: inout Cursor) throws -> Int? {
        let seconds: Int = try cursor.length(width: 4)
        guard seconds == 0 || RetentionAgreement.lifetimes.contains(seconds) else { throw FrameError.malformed }
        return seconds == 0 ? nil : seconds
    }
}

/// The number of seconds for which each side of a chat wants lines to be kept. Lines are kept only while the two
/// requests are equal.
package struct RetentionAgreement: Equatable, Sendable {
    /// The lifetimes on offer: an hour, six hours, a day, a week and thirty days.
    package static let lifetimes: [Int] = [3600, 21_600, 86_400, 604_800, 2_592_000]

    package private(set) var mine: Int?
    package private(set) var theirs: Int?
    /// The lifetime that was agreed before this side asked for another. Lines sent under it may still be in flight.
    private var former: Int?

    init(mine: Int?) { self.mine = mine }

    package var agreed: Int? { mine == theirs ? mine : nil }

    mutating func setMine(_ lifetime: Int?) {
        former = lifetime == nil ? nil : agreed ?? former
        mine = lifetime
    }

    mutating func setTheirs(_ lifetime: Int?) {
        former = nil
        theirs = lifetime
    }

    /// Returns when a line from the other side expires. Whatever the sender claims, that is nil unless this side has
    /// agreed to the lifetime. The sender's clock is believed only as far as a delay could explain it.
    func expiry(ofLineSent sent: Time, lifetime: Int?, at now: Time) -> Time? {
        let permitted: Int? = agreed ?? former
        guard let lifetime, lifetime == permitted else { return nil }
        let earliest: Time = now + -Int(Timing.timeout.components.seconds)
        return min(max(sent, earliest), now) + lifetime
    }
}
