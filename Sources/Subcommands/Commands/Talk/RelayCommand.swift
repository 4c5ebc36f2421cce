import CommandSupport
import Messaging
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let relay: Self = Command(
        name: "relay",
        summary: "Carry other people's chats and rooms, without being able to read them",
        details: """
            The relay passes encrypted frames between the members of a conversation, until you stop it. It stores \
            and logs nothing.

            It takes \(RelayLimits.members) members: \(RelayLimits.membersOfClient) from one address, and \
            \(RelayLimits.membersOfChannel) in one conversation. A frame holds \(ByteCount(RelayLimits.payload)), and \
            an address is slowed to \(ByteCount(RelayLimits.rate)) a second. A member is dropped who falls \
            \(ByteCount(RelayLimits.backlog)) behind, or sends nothing for \(RelayLimits.idle.components.seconds) seconds.

            With --token-file, only those who have the token can start a conversation. Their guests need none.

            With --onion, your tor publishes the relay while it runs. The address is new each time, unless --onion-key \
            names a file for its key. For wss://, put a reverse proxy such as nginx in front.
            """,
        examples: [
            Example("Serve your own network", "cypher relay --listen 0.0.0.0:8800"),
            Example("Serve rooms as an onion service", "cypher relay --listen 127.0.0.1:0 --onion"),
            Example(
                "Keep the address, and serve only your friends",
                "cypher relay --listen 127.0.0.1:0 --onion --onion-key onion.key --token-file token"),
        ],
        options: [.listen, .tokenFile, .proxy, .onion, .onionKey, .torControl],
        section: Section.talking,
        needsNetwork: true
    ) { _, context in
        try context.network.runRelay(RelaySettings(context))
    }
}

extension Option {
    static let tokenFile: Option = .value("token-file", "PATH", kind: .file, help: "Read the relay's token from PATH")
    fileprivate static let proxy: Option = .value(
        "proxy", "ADDRESS", repeats: true, help: "Believe X-Forwarded-For from this IP address, as from loopback")
    fileprivate static let onion: Option = .flag("onion", help: "Publish the relay as an onion service")
    fileprivate static let onionKey: Option = .value(
        "onion-key", "PATH", kind: .file, help: "Keep the onion service's key in PATH, which is made if need be")
    fileprivate static let torControl: Option = .value(
        "tor-control", "HOST:PORT|PATH", kind: .file,
        help: "Tor's control port or socket (default: \(TorControlAddress.usual))")
}

/// What the command line of a relay asks for.
package struct RelaySettings {
    package let address: HostAndPort
    package let token: RelayToken?
    /// The addresses of reverse proxies, as yet unchecked.
    package let proxies: [String]
    /// The tor that publishes the relay, or nil if it is no onion service.
    package let torControl: TorControlAddress?
    package let onionKey: OnionKey?

    fileprivate init(_ context: Context) throws {
        let arguments = context.arguments
        address = try arguments.listeningAddress()
        let control: TorControlAddress? = try arguments.value(
            .torControl, expected: "a host and a port, or a socket such as /run/tor/control", as: TorControlAddress.init
        )
        if !arguments.has(.onion), let option = [Option.torControl, .onionKey].first(where: arguments.has) {
            throw Failure(.missingArgument, "\(option.spelling) is of use only with --onion", hint: "Add --onion.")
        }
        torControl = arguments.has(.onion) ? control ?? .usual : nil
        proxies = arguments.values(.proxy)
        token = try RelayToken(context)
        onionKey = try arguments.value(.onionKey).map { try Self.onionKey(at: $0, context.files) }
    }

    /// Reads the key. A new one is on the disk before its address is published.
    private static func onionKey(at path: String, _ files: Files) throws -> OnionKey {
        if path != "-", try !Path(path).exists() {
            let output = try OutputFile(path: path, replacing: false, isPrivate: true)
            try output.write(SecretBytes(joining: [OnionKey().text, Array("\n".utf8)]).block)
            try output.finish()
            try output.commit(durably: true)
        }
        let text: SecretBytes? = try files.open(path).readSecret(limit: 1 << 10)?.withoutTrailingWhitespace
        guard let key = text.flatMap(OnionKey.init) else {
            throw Failure(
                .badData, "\(path) holds no key of an onion service",
                hint: "A key is one line that starts with ED25519-V3. For a new one, name a file that does not exist.")
        }
        if path != "-", Path(path).isShared {
            Console.warning("other users may be able to read \(path), and pose as the relay. Run 'chmod go= \(path)'.")
        }
        return key
    }
}

extension RelayToken {
    /// Reads the file that `--token-file` names, or returns nil without that option.
    init?(_ context: Context) throws {
        guard let path = context.arguments.value(.tokenFile) else { return nil }
        guard let token = RelayToken(try Password(reading: context.files.open(path)).secret) else {
            throw Failure(
                .badData, "the token in \(path) is shorter than \(Self.leastSize) bytes",
                hint: "Make one with: head -c 24 /dev/urandom | base64")
        }
        self = token
    }
}
