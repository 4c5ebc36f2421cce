import CommandSupport
import Commands
import Messaging
import Networking
import Primitives

/// Tells a relay's clients apart, and holds each to its limits. A client is an address. All whose address is hidden, by
/// tor or by a proxy that does not name them, count as one more client with limits of its own.
final class RelayClients {
    fileprivate final class Client {
        /// The address, or nil for the hidden ones.
        let address: ClientAddress?
        var connections: Int = 0
        var members: Int = 0
        var meter: RelayMeter = RelayMeter()

        init(_ address: ClientAddress?) { self.address = address }
    }

    /// One connection's share of its client's limits, which lasts until this is released.
    final class Place {
        fileprivate let holder: Client
        private let owner: RelayClients
        /// Hidden clients are many people, so each of their connections has a rate of its own.
        private var ownMeter: RelayMeter = RelayMeter()

        var isMember: Bool = false {
            didSet { holder.members += (isMember ? 1 : 0) - (oldValue ? 1 : 0) }
        }

        /// A value that is the same for all places of one client.
        var client: ObjectIdentifier { ObjectIdentifier(holder) }

        fileprivate init(for address: ClientAddress?, in owner: RelayClients) {
            (self.owner, holder) = (owner, owner.clients[address] ?? Client(address))
            owner.clients[address] = holder
            holder.connections += 1
        }

        deinit {
            if isMember { holder.members -= 1 }
            holder.connections -= 1
            if holder.connections == 0 { owner.clients[holder.address] = nil }
        }

        /// Records what was read, and returns how long reading must pause, if at all.
        func read(bytes: Int, frames: Int, at now: Duration) -> Duration? {
            guard holder.address != nil else { return ownMeter.read(bytes: bytes, frames: frames, at: now) }
            return holder.meter.read(bytes: bytes, frames: frames, at: now)
        }
    }

    /// The addresses other than loopback from which tor or a proxy connects.
    private var proxies: Set<ClientAddress> = []
    /// Tor passes on whatever its clients write, so beside it no header can be believed.
    private let believesProxies: Bool
    private var clients: [ClientAddress?: Client] = [:]

    init(_ settings: RelaySettings, boundTo bound: HostAndPort) throws {
        believesProxies = settings.torControl == nil
        for text in settings.proxies {
            guard !text.contains(","), let address = ClientAddress(forwardedFor: text) else {
                throw Failure(.unknownOption, "--proxy takes an IP address, not '\(text)'", hint: "Give it in digits.")
            }
            proxies.insert(address)
        }
        if !believesProxies, let own = ClientAddress(forwardedFor: bound.host) { proxies.insert(own) }
    }

    /// Returns the place of a new connection from `peer`, or nil if that has too many.
    func place(for peer: ClientAddress?) -> Place? {
        guard let peer else { return nil }
        guard !peer.isLoopback, !proxies.contains(peer) else { return Place(for: nil, in: self) }
        let place = Place(for: peer, in: self)
        return place.holder.connections <= RelayLimits.connectionsOfClient ? place : nil
    }

    /// Returns a member's place in exchange for `place`. It belongs to the client that a proxy names, if one does.
    func admit(_ place: Place, forwardedFor header: String?) throws(RelayRefusal) -> Place {
        let named: ClientAddress? = believesProxies ? header.flatMap(ClientAddress.init(forwardedFor:)) : nil
        // A proxy's client on loopback is tor, or another proxy.
        let address: ClientAddress? = place.holder.address ?? (named?.isLoopback == true ? nil : named)
        let admitted = Place(for: address, in: self)
        let limit: Int = address == nil ? RelayLimits.hiddenMembers : RelayLimits.membersOfClient
        guard admitted.holder.members < limit else { throw address == nil ? .relayFull : .tooManyConnections }
        admitted.isMember = true
        return admitted
    }
}
