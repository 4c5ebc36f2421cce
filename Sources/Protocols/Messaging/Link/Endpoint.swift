import Primitives

/// One person's end of a chat or a room. It has no socket and no clock: its caller passes on what the relay says,
/// and calls `advance` after every input and at `deadline`.
package protocol Endpoint<Event>: AnyObject {
    associatedtype Event

    /// A `welcome` means that a new connection has taken the place of any earlier one.
    func handle(_ event: RelayEvent, at now: Moment) throws
    func connectionLost()
    /// Does what is due, and returns the actions that the caller must perform, in order.
    func advance(to now: Moment) throws -> [Action<Event>]
    /// The uptime at which something is due that cannot wait for the next `Timing.tick`.
    var deadline: Duration? { get }

    /// Queues a line of at most `lineLimit` bytes. A `MessagingError` refuses only that line.
    func say(_ line: Block, at now: Moment) throws
    /// Whether so much is queued that the caller should stop reading its input.
    var isBacklogged: Bool { get }
    /// Whether all that was said is known to have arrived.
    var isDelivered: Bool { get }
    /// Ends the conversation once everything queued has been delivered.
    func leave(at now: Moment) throws
    /// Ends the conversation as `leave` does, but does not wait for someone who has yet to come.
    func hangUp(at now: Moment) throws
}

extension Endpoint {
    /// The error with which to end now, or nil if all that was said has arrived.
    package var deliveryError: MessagingError? { isDelivered ? nil : .undelivered }
}

/// The longest line of a chat or a room, in bytes of UTF-8.
package let lineLimit: Int = 60_000

package enum Action<Event> {
    case send(RelayRequest)
    /// The caller must give up the connection and make another.
    case reconnect
    case report(Event)
    /// This is the last action. It has no error only if everything said was delivered.
    case end(MessagingError?)
}

/// The time by both clocks. Timers go by `uptime`, which setting the date does not move.
package struct Moment: Sendable {
    package let uptime: Duration
    package let time: Time

    package init(uptime: Duration, time: Time) {
        self.uptime = uptime
        self.time = time
    }

    /// The milliseconds since 1970, as both wire formats have them. They are whole seconds, which tell less about the
    /// sender's clock.
    var timestamp: UInt64 { UInt64(clamping: time.seconds) &* 1000 }
}

package enum Timing {
    /// The interval at which `advance` must be called when nothing happens.
    package static let tick: Duration = .milliseconds(500)
    /// The time that someone may be out of reach before the conversation goes on without them, or ends.
    package static let timeout: Duration = .seconds(90)
    /// The least time after which an unacknowledged item is sent again.
    static let resend: Duration = .seconds(10)
    /// The time after which a silent connection is given up. Two heartbeats have been missed by then.
    static let silence: Duration = .seconds(45)
    /// The time that an acknowledgement waits for a message to travel with.
    static let acknowledgement: Duration = .milliseconds(20)
}

/// A source of random delays. Keys, nonces and padding never come from here.
package struct Jitter {
    private var generator: any RandomNumberGenerator

    package init(_ generator: any RandomNumberGenerator = SystemRandomNumberGenerator()) { self.generator = generator }

    /// Returns 0 to 300 ms.
    mutating func frameDelay() -> Duration { milliseconds(0...300) }
    /// Returns 15 seconds ±30%.
    mutating func heartbeat() -> Duration { milliseconds(10_500...19_500) }
    /// Returns 10 minutes ±20%.
    package mutating func circuitLifetime() -> Duration { milliseconds(480_000...720_000) }

    private mutating func milliseconds(_ range: ClosedRange<Int>) -> Duration {
        .milliseconds(Int.random(in: range, using: &generator))
    }
}

/// The reason that a conversation did not start, or did not end well.
package enum MessagingError: Error, Equatable, CustomStringConvertible {
    case badInvite
    case unknownVersion(Int)
    /// The other side of a chat did not show that it holds the expected key, or this side could not show its own.
    case notProven
    case proofRefused
    case lineTooLong
    case fileTooLarge
    case emptyRoom
    /// A goodbye has been said, and nothing may follow it.
    case tooLate
    case keyExchangeFailed
    case noAnswer
    case denied
    case roomFull
    case clocksDiffer
    case kicked
    case contactLost
    /// The host signed something that an honest one never would.
    case hostMisbehaved
    case undelivered

    package var description: String {
        switch self {
        case .badInvite: "that is not a whole invite"
        case .unknownVersion(let version): "the invite is of version \(version), which this cypher does not know"
        case .notProven: "the other side did not prove its key"
        case .proofRefused: "the other side did not accept the proof of your key"
        case .lineTooLong: "the line is longer than \(lineLimit) bytes"
        case .fileTooLarge: "the file is larger than \(ByteCount(SharedFile.sizeLimit)), the most that a room carries"
        case .emptyRoom: "nobody else is in the room"
        case .tooLate: "the conversation is ending"
        case .keyExchangeFailed: "no key was agreed with the host within 10 seconds"
        case .noAnswer: "the host does not answer"
        case .denied: "the host did not let you in"
        case .roomFull: "the room is full: it holds \(Roster.limit) people"
        case .clocksDiffer: "your clock and the host's differ by more than 60 seconds"
        case .kicked: "the host removed you from the room"
        case .contactLost: "the other side has been out of reach for \(Timing.timeout.components.seconds) seconds"
        case .hostMisbehaved: "the host sent something that the protocol does not allow"
        case .undelivered: "the conversation ended before all that you sent was delivered"
        }
    }
}

/// The reason that a frame was refused. A refused frame changes nothing.
package enum FrameError: Error, Equatable, CustomStringConvertible {
    case malformed
    /// The frame's number has been used, or lies behind the window.
    case replayed
    case tooFarAhead
    case forged

    /// Classifies any error that reading a frame has thrown.
    init(_ error: any Error) { self = error as? FrameError ?? (error is CryptoError ? .forged : .malformed) }

    package var description: String {
        switch self {
        case .malformed: "a frame is malformed"
        case .replayed: "a frame was replayed"
        case .tooFarAhead: "a frame's counter is too far ahead"
        case .forged: "a frame was changed or forged"
        }
    }
}
