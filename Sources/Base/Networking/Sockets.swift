import Commands

extension Network {
    /// The network as `cypher-net` has it.
    package static var sockets: Network {
        Network(
            http: CurlClient(),
            bodies: [
                "relay": runRelay, "chat host": runChat, "chat join": runChat, "room host": runRoom,
                "room join": runRoom, "log serve": runLogServer,
            ])
    }
}
