import Messaging
import Primitives
import TestSupport

/// One channel of a relay, with a clock that jumps to whatever is due next. The relay is honest until `tamper` is set.
package final class World<Event> {
    package struct Delivery {
        package var from: PeerID
        package var to: PeerID
        package var bytes: [UInt8]
        package var delay: Duration = .milliseconds(10)
    }

    /// One direction of a connection, which carries one message after another.
    package struct Line {
        /// Bytes a second, or nil for no limit.
        package var rate: Int?
        package var latency: Duration = .zero
        /// The bytes that it was given, with the relay's header and the WebSocket's.
        package fileprivate(set) var carried = 0
        fileprivate var busyUntil: Duration = .zero

        /// Returns when a payload that is handed over `now` comes out.
        fileprivate mutating func carry(_ size: Int, at now: Duration) -> Duration {
            carried += size + 19
            guard let rate else { return now + latency }
            busyUntil = max(busyUntil, now) + .seconds(size + 19) / rate
            return busyUntil + latency
        }
    }

    package final class Person {
        package let endpoint: any Endpoint<Event>
        /// Nil while it has no connection.
        package fileprivate(set) var peer: PeerID?
        package fileprivate(set) var events: [Event] = []
        package fileprivate(set) var hasEnded = false
        package fileprivate(set) var error: MessagingError?
        /// How many seconds its wall clock is ahead.
        package var skew = 0
        /// Its ways to the relay and from it.
        package var (up, down) = (Line(), Line())

        fileprivate init(_ endpoint: any Endpoint<Event>) { self.endpoint = endpoint }
    }

    /// What becomes of each frame on its way to one connection.
    package var tamper: (Delivery) throws -> [Delivery] = { [$0] }
    /// All that the relay was given.
    package private(set) var wire: [(from: PeerID, bytes: [UInt8], at: Duration)] = []
    package private(set) var people: [Person] = []
    package private(set) var uptime: Duration = .seconds(1000)

    private var random: SeededRandom
    private var lastPeer: PeerID = 0
    private var inFlight: [(due: Duration, to: PeerID, event: RelayEvent)] = []
    /// The frames that have yet to reach the relay.
    private var uploads: [(due: Duration, from: PeerID, request: RelayRequest)] = []

    package init(seed: UInt64 = 1) { random = SeededRandom(seed: seed) }

    package var now: Moment { now(skew: 0) }

    package func jitter() -> Jitter { Jitter(SeededRandom(seed: random.next())) }

    package func add(_ endpoint: any Endpoint<Event>) -> Person {
        people.append(Person(endpoint))
        connect(people[people.count - 1])
        return people[people.count - 1]
    }

    /// If it has a connection already, this is a change of circuit: the old one leaves after the new one has come.
    package func connect(_ person: Person) {
        guard !person.hasEnded else { return }
        lastPeer += 1
        let (old, others) = (person.peer, people.compactMap(\.peer))
        person.peer = lastPeer
        (person.up.busyUntil, person.down.busyUntil) = (.zero, .zero)
        post(.welcome(you: lastPeer, others: others), to: [lastPeer])
        post(.arrived(lastPeer), to: others)
        if let old { post(.left(old), to: people.compactMap(\.peer)) }
    }

    /// What is on its way to it is lost.
    package func disconnect(_ person: Person) {
        guard let peer = person.peer else { return }
        person.peer = nil
        person.endpoint.connectionLost()
        post(.left(peer), to: people.compactMap(\.peer))
    }

    package func inject(_ delivery: Delivery) {
        let arrival = people.first { $0.peer == delivery.to }?.down.carry(delivery.bytes.count, at: uptime) ?? uptime
        inFlight.append((arrival + delivery.delay, delivery.to, .frame(from: delivery.from, delivery.bytes)))
    }

    package func say(_ lines: [String], as person: Person) throws {
        for line in lines { try person.endpoint.say(Block(line.bytes), at: now) }
    }

    /// Lets time pass, and says whether it stopped early because `isDone`.
    @discardableResult
    package func run(for seconds: Double = 80, until isDone: () -> Bool = { false }) throws -> Bool {
        let end = uptime + .seconds(seconds)
        while true {
            try step()
            if isDone() { return true }
            guard uptime < end else { return false }
            let arrivals = inFlight.map(\.due) + uploads.map(\.due)
            let deadlines = people.filter { !$0.hasEnded }.compactMap(\.endpoint.deadline) + arrivals
            // Steps of at least 10 ms, so that frames are handled in batches, as a real loop does.
            uptime = min(end, max(uptime + .milliseconds(10), (deadlines + [uptime + Timing.tick]).min() ?? end))
        }
    }

    private func now(skew: Int) -> Moment {
        Moment(uptime: uptime, time: Time(seconds: 1_800_000_000 + Int(uptime.components.seconds) + skew))
    }

    private func post(_ event: RelayEvent, to peers: [PeerID]) {
        for peer in peers {
            let arrival = people.first { $0.peer == peer }?.down.carry(0, at: uptime) ?? uptime
            inFlight.append((arrival + .milliseconds(10), peer, event))
        }
    }

    private func step() throws {
        try passUploadsOn()
        let due = inFlight.filter { $0.due <= uptime }
        inFlight.removeAll { $0.due <= uptime }
        for person in people where !person.hasEnded {
            let now = now(skew: person.skew)
            for item in due where item.to == person.peer { try person.endpoint.handle(item.event, at: now) }
            for action in try person.endpoint.advance(to: now) { try perform(action, for: person) }
        }
    }

    private func perform(_ action: Action<Event>, for person: Person) throws {
        switch action {
        case .send(let request):
            guard let from = person.peer else { return }
            uploads.append((person.up.carry(request.payload.count, at: uptime), from, request))
            try passUploadsOn()
        case .reconnect:
            disconnect(person)
            connect(person)
        case .report(let event): person.events.append(event)
        case .end(let error):
            (person.hasEnded, person.error) = (true, error)
            disconnect(person)
        }
    }

    /// What a connection had not brought to the relay when it ended is lost.
    private func passUploadsOn() throws {
        let due = uploads.filter { $0.due <= uptime }
        uploads.removeAll { $0.due <= uptime }
        for (_, from, request) in due where people.contains(where: { $0.peer == from }) {
            wire.append((from, request.payload, uptime))
            var peers = people.compactMap(\.peer).filter { $0 != from }
            if case .send(let peer, _) = request { peers = [peer] }
            for peer in peers { try tamper(Delivery(from: from, to: peer, bytes: request.payload)).forEach(inject) }
        }
    }
}

extension RelayRequest {
    fileprivate var payload: [UInt8] {
        switch self {
        case .send(_, let bytes), .broadcast(let bytes): bytes
        }
    }
}

/// What a relay can do to a frame.
package enum Fault: CaseIterable, Sendable {
    case drop, replay, reorder, reflect, change, cut

    /// `detail` picks the delay, or the place of the damage.
    package func applied<Event>(to frame: World<Event>.Delivery, detail: Int) -> [World<Event>.Delivery] {
        var other = frame
        switch self {
        case .drop: return []
        case .replay, .reorder: other.delay += .milliseconds(detail % 2000)
        case .reflect: (other.from, other.to) = (frame.to, frame.from)
        case .change: other.bytes = frame.bytes.flipped(at: detail % frame.bytes.count, mask: 1 << (detail % 7))
        case .cut: other.bytes.removeLast(1 + detail % frame.bytes.count)
        }
        return self == .replay || self == .reflect ? [frame, other] : [other]
    }
}
