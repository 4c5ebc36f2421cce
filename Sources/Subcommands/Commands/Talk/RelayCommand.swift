import CommandSupport
import Messaging
import Primitives
import Terminal

extension Command<Context> {
    static let relay: Self = Command(
        name: "relay",
        summary: "Carry other people's chats and rooms, without being able to read them",
        details: """
            The relay passes encrypted frames between the members of a conversation, until you stop it. It stores \
            and logs nothing.

            It takes \(RelayLimits.members) members in \(RelayLimits.channels) conversations, \
            \(RelayLimits.membersOfChannel) in each, and frames of \(ByteCount(RelayLimits.payload)). A sender is \
            slowed to \(ByteCount(RelayLimits.rate)) a second. A member is dropped who falls \
            \(ByteCount(RelayLimits.backlog)) behind, or sends nothing for \(RelayLimits.idle.components.seconds) seconds.

            With --onion, your tor publishes the relay at an address that is new each time and ends with it.
            """,
        examples: [
            Example("Serve your own network", "cypher relay --listen 0.0.0.0:8800"),
            Example("Serve rooms as an onion service", "cypher relay --listen 127.0.0.1:0 --onion"),
        ],
        options: [.listen, .onion, .torControl],
        section: Section.talking,
        needsNetwork: true
    ) { arguments, context in
        let address: HostAndPort = try arguments.listeningAddress()
        let control: HostAndPort? = try arguments.address(.torControl)
        guard control == nil || arguments.has(.onion) else {
            throw Failure(.missingArgument, "--tor-control is of use only with --onion", hint: "Add --onion.")
        }
        try context.network.runRelay(on: address, torControl: arguments.has(.onion) ? control ?? .torControl : nil)
    }
}

extension Option {
    fileprivate static let onion: Option = .flag("onion", help: "Publish the relay as an onion service")
    fileprivate static let torControl: Option = .value(
        "tor-control", "HOST:PORT", help: "Tor's control port (default: \(HostAndPort.torControl))")
}
