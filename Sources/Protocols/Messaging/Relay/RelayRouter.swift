/// Who is in which channel, and who gets what. It never looks into a payload.
package struct RelayRouter<Connection: Hashable> {
    package struct Delivery: Equatable {
        package let event: RelayEvent
        package let recipients: [Connection]
    }

    private struct Channel {
        /// In order of arrival.
        var members: [(peer: PeerID, connection: Connection)] = []
        /// Counted by channel, so that a member learns nothing of the others on the relay.
        var lastPeer: PeerID = 0
    }

    private var channels: [[UInt8]: Channel] = [:]
    private var seats: [Connection: (channel: [UInt8], peer: PeerID)] = [:]

    package init() {}

    package var isEmpty: Bool { channels.isEmpty && seats.isEmpty }

    /// `connection` must not be a member yet.
    package mutating func admit(_ connection: Connection, to request: ChannelRequest) throws(RelayRefusal) -> [Delivery]
    {
        let existing: Channel? = channels[request.name]
        guard existing != nil || !request.mustExist else { throw .noSuchChannel }
        guard seats.count < RelayLimits.members, existing != nil || channels.count < RelayLimits.channels else {
            throw .relayFull
        }
        var channel: Channel = existing ?? Channel()
        guard channel.members.count < RelayLimits.membersOfChannel, channel.lastPeer < .max else { throw .channelFull }

        let peer: PeerID = channel.lastPeer + 1
        let deliveries: [Delivery] = [
            Delivery(event: .welcome(you: peer, others: channel.members.map(\.peer)), recipients: [connection]),
            Delivery(event: .arrived(peer), recipients: channel.members.map(\.connection)),
        ]
        channel.lastPeer = peer
        channel.members.append((peer, connection))
        channels[request.name] = channel
        seats[connection] = (request.name, peer)
        return deliveries
    }

    /// Nil if `sender` is no member. Nothing goes back to its sender.
    package func route(_ request: RelayRequest, from sender: Connection) -> Delivery? {
        guard let seat = seats[sender], let members = channels[seat.channel]?.members else { return nil }
        let (addressee, payload): (PeerID?, [UInt8]) =
            switch request {
            case .broadcast(let payload): (nil, payload)
            case .send(let peer, let payload): (peer, payload)
            }
        let recipients: [Connection] = members.compactMap {
            $0.peer != seat.peer && (addressee == nil || $0.peer == addressee) ? $0.connection : nil
        }
        return Delivery(event: .frame(from: seat.peer, payload), recipients: recipients)
    }

    /// Nil if `connection` was no member. A channel ends with its last one.
    package mutating func remove(_ connection: Connection) -> Delivery? {
        guard let seat = seats.removeValue(forKey: connection), var channel = channels[seat.channel] else { return nil }
        channel.members.removeAll { $0.peer == seat.peer }
        channels[seat.channel] = channel.members.isEmpty ? nil : channel
        return Delivery(event: .left(seat.peer), recipients: channel.members.map(\.connection))
    }
}
