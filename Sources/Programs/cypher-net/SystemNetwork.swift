import CommandSupport
import Commands
import Conversations
import KeyLog
import Networking
import Platform
import Primitives
import SSH
import StrictJSON
import Terminal

/// The machine's network, which `cypher-net` lends to the commands.
struct SystemNetwork: Network {
    let http: any HTTPClient = CurlClient()

    func runRelay(_ settings: RelaySettings) throws { try serveRelay(settings) }

    func runChat(_ settings: TalkSettings, archive: ChatArchive) throws { try holdChat(settings, archive: archive) }

    func runRoom(_ settings: TalkSettings) throws { try holdRoom(settings) }

    func runSSHAgent(at socket: Path, answer: @escaping (AgentRequest) -> AgentReply, started: () -> Void) throws {
        let loop = try EventLoop()
        let server = try AgentServer(PrivateListener(at: socket, connections: AgentServer.clientLimit), loop, answer)
        defer { extendLifetime(server) }
        Console.error.note("listening on \(socket)")
        started()
        while true { try loop.turn() }
    }

    /// The server notes its own faults, and nothing about who asks for whom.
    func runLogServer(in folder: Path, on address: HostAndPort, connections: Int, idleSeconds: Int) throws {
        let service = try LogService(KeyLog(in: folder), json: StrictJSONCoder())
        let listener = try Listener(on: address, connections: connections)
        var lastFault: String?
        let server = try HTTPServer(
            on: listener, connections: connections, idleSeconds: idleSeconds, bodyLimit: LogService.bodyLimit
        ) { method, path, body in
            let reply: LogService.Reply
            do {
                reply = try service.reply(to: method, path: path, body: body)
            } catch {
                if lastFault != "\(error)" { Console.warning("\(error)") }
                lastFault = "\(error)"
                reply = LogService.Reply(refusing: 500, "the log cannot be read")
            }
            return (reply.status, reply.headers, reply.body)
        }
        Console.error.note("listening on \(try listener.address())")
        try server.run()
    }
}

extension Listener.Unavailable: Explained {
    package var failure: Failure {
        failure(.other, "Name an address of this machine and a free port. Port 0 picks one.")
    }
}

extension PrivateListener.Unavailable: Explained {
    package var failure: Failure {
        switch reason {
        case .pathTooLong: failure(.unknownOption, "Name a shorter path with --socket.")
        case .notASocket: failure(.outputExists, "Name another path with --socket.")
        case .inUse: failure(.outputExists, "Use that agent, stop it, or name another path with --socket.")
        case .system: failure(.other, "Name a path in a folder of your own with --socket.")
        }
    }
}
