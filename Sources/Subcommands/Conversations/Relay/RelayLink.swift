import Commands
import Messaging
import Networking
import Platform

/// A lasting membership of a channel. It connects again after a failure, and changes its circuit without leaving.
final class RelayLink {
    enum Change {
        case event(RelayEvent)
        case lost
    }

    /// A relay that lets this much wait is not reading, and all of it will be sent again anyway.
    private static let backlogLimit: Int = 16 << 20
    private static let longestPause: Duration = .seconds(8)

    let loop: EventLoop
    private let settings: TalkSettings
    private let channel: [UInt8]
    private let changesCircuits: Bool
    private var jitter: Jitter = Jitter()
    private var current: RelayClient?
    /// The connection that will replace `current` once the relay welcomes it.
    private var next: RelayClient?
    /// The connection that was replaced, and is still closing.
    private var retired: RelayClient?
    private var nextDial: Duration?
    private var pause: Duration = .zero
    private var since: Duration = MonotonicClock.now
    private var lastError: any Error = RelayError.disconnected
    private var changes: [Change] = []

    /// Returns once the relay has sent its welcome. A first connection that fails is not tried again.
    init(_ settings: TalkSettings, channel: [UInt8], changesCircuits: Bool) throws {
        loop = try EventLoop()
        self.settings = settings
        self.channel = channel
        self.changesCircuits = changesCircuits && settings.proxy != nil
        next = try dial(mustExist: settings.invite != nil)
        while current == nil {
            try loop.turn()
            try promote()
        }
    }

    var isConnected: Bool { current != nil }

    /// Returns what has happened since the last call. Throws once the relay has been out of reach for too long.
    func poll() throws -> [Change] {
        let now: Duration = MonotonicClock.now
        do {
            while let event = try current?.nextEvent() { changes.append(.event(event)) }
            if let current, current.backlog > Self.backlogLimit { throw RelayError.timedOut }
        } catch {
            lastError = error
            reconnect()
        }
        do {
            if let due = nextDial, due <= now, next == nil { (next, nextDial) = (try dial(mustExist: false), nil) }
            try promote()
        } catch {
            (next, lastError) = (nil, error)
            backOff()
        }
        if retired?.isOver == true { retired = nil }
        guard isConnected || now - since < Timing.timeout else { throw lastError }
        defer { changes = [] }
        return changes
    }

    func send(_ request: RelayRequest) { current?.send(request) }

    func reconnect() {
        guard isConnected else { return }
        if MonotonicClock.now - since > Self.longestPause { pause = .zero }
        retireCurrent()
        changes.append(.lost)
        backOff()
    }

    /// The present connection serves until the new one is in the channel, which therefore never ends.
    func changeCircuit() { nextDial = MonotonicClock.now }

    /// Gives what was last sent a moment to reach the relay.
    func close() {
        let limit: Duration = MonotonicClock.now + .seconds(3)
        current?.close()
        while current?.isOver == false, MonotonicClock.now < limit { try? loop.turn(until: limit) }
    }

    /// Later connections may open the channel anew, since a relay that has restarted knows none.
    private func dial(mustExist: Bool) throws -> RelayClient {
        try RelayClient(
            settings.relay, ChannelRequest(name: channel, mustExist: mustExist), through: settings.proxy, on: loop)
    }

    private func promote() throws {
        guard let welcome = try next?.nextEvent() else { return }
        retireCurrent()
        (current, next) = (next, nil)
        nextDial = changesCircuits ? since + jitter.circuitLifetime() : nil
        changes.append(.event(welcome))
        while let event = try? current?.nextEvent() { changes.append(.event(event)) }
    }

    private func retireCurrent() {
        current?.close()
        (retired, current, since) = (current, nil, MonotonicClock.now)
    }

    private func backOff() {
        nextDial = MonotonicClock.now + pause
        pause = min(Self.longestPause, max(.milliseconds(500), pause * 2))
    }
}
