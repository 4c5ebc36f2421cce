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
import Transparency

/// The machine's network, which `cypher-net` lends to the commands.
struct SystemNetwork: Network {
    let http: any HTTPClient = CurlClient()

    func http(through proxy: HostAndPort) -> any HTTPClient { CurlClient(through: proxy) }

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
    func runLogServer(in folder: Path, on address: HostAndPort, limits: HTTPLimits, isReadOnly: Bool) throws {
        if let proxy = limits.proxies.first(where: { IPAddress($0) == nil }) {
            throw Failure(.unknownOption, "\(proxy) is no IP address", hint: "Name the proxy by its address.")
        }
        let service = try LogService(KeyLog(in: folder), json: StrictJSONCoder(), isReadOnly: isReadOnly)
        let listener = try Listener(on: address, connections: limits.connections)
        let faults = Faults()
        let server = try HTTPServer(service, on: listener, limits: limits) { error in faults.report { [error] } }
        defer { extendLifetime(server) }
        Console.error.note("listening on \(try listener.address())")
        if !service.isReadOnly { service.didAppend = try askWitnesses(ofLogIn: folder).wake }
        try server.run()
    }

    /// Starts a thread for each witness, which asks for its missing cosignature. A slow one then holds up neither a
    /// look-up nor the other witnesses. Waking the returned job wakes them all.
    private func askWitnesses(ofLogIn folder: Path) throws -> BackgroundJob {
        let jobs: Locked<[String: BackgroundJob]> = Locked([:])
        @Sendable func job(for key: VerifierKey) throws -> BackgroundJob {
            let faults = Faults()
            return try BackgroundJob(every: .seconds(60)) {
                faults.report {
                    let log = try KeyLog(in: folder)
                    let published: Int = try log.sizes().published
                    let errors: [WitnessError] = try log.askWitnesses(only: key, http: CurlClient())
                    if try log.sizes().published != published { jobs.withLock { for job in $0.values { job.wake() } } }
                    return errors
                }
            }
        }
        let faults = Faults()
        return try BackgroundJob(every: .seconds(60)) {
            faults.report {
                for key in try KeyLog(in: folder).witnesses().all.map(\.key) {
                    try jobs.withLock { jobs in
                        if let job = jobs[key.description] {
                            job.wake()
                        } else {
                            jobs[key.description] = try job(for: key)
                        }
                    }
                }
                return []
            }
        }
    }
}

/// Warns of a server's faults, and not again while they stay the same.
private final class Faults: Sendable {
    private let last: Locked<[String]> = Locked([])

    /// Reports the errors that `work` returns, or the one that it throws.
    func report(_ work: () throws -> [any Error]) {
        let lines: [String]
        do { lines = try work().map { "\($0)" } } catch { lines = ["\(error)"] }
        last.withLock { last in
            for line in lines where !last.contains(line) { Console.warning("\(line)") }
            last = lines
        }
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
