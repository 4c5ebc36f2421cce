import Platform

/// What each client of an HTTP server has used of its limits.
struct ClientLedger {
    /// A client may do this many seconds' work at once.
    private static let burstSeconds: Int = 10
    private static let fewestToPrune: Int = 1024

    private let limits: HTTPLimits
    let proxies: Proxies
    private var connections: [ClientAddress: Int] = [:]
    private var rates: [ClientAddress: RateLimit] = [:]
    private var countToPrune: Int = fewestToPrune

    init(_ limits: HTTPLimits) {
        self.limits = limits
        proxies = Proxies(limits.proxies.compactMap { IPAddress($0) }, includingLoopback: false)
    }

    /// Counts a connection, and returns whether it may stay open.
    mutating func open(from peer: IPAddress) -> Bool {
        guard let client = proxies.client(behind: peer) else { return true }
        connections[client, default: 0] += 1
        return connections[client, default: 0] <= limits.connectionsPerClient
    }

    mutating func close(from peer: IPAddress) {
        guard let client = proxies.client(behind: peer) else { return }
        connections[client] = connections[client].flatMap { $0 > 1 ? $0 - 1 : nil }
    }

    /// Returns the seconds that the client must wait before its next request, or nil if it may go ahead.
    func wait(for client: ClientAddress) -> Int? {
        guard let delay = rates[client]?.delay(at: MonotonicClock.now), delay > .zero else { return nil }
        return Int(delay.components.seconds) + 1
    }

    /// What a client sends costs more than what it gets, since that is parsed and perhaps verified.
    mutating func charge(_ client: ClientAddress, requests: Int = 0, received: Int = 0, sent: Int = 0) {
        let now: Duration = MonotonicClock.now
        if rates.count >= countToPrune {
            rates = rates.filter { !$0.value.isIdle(at: now) }
            countToPrune = max(Self.fewestToPrune, 2 * rates.count)
        }
        let unused = RateLimit(perSecond: limits.ratePerClient, burst: Self.burstSeconds * limits.ratePerClient)
        rates[client, default: unused].spend(requests + received / 64 + sent / (16 << 10), at: now)
    }
}
