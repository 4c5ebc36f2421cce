import Platform
import Primitives
import SSH

/// What `cypher-net` lends to a command, and `cypher` lacks.
///
/// Both programs know every command. One that is declared with `needsNetwork` runs in `cypher-net`, where it finds
/// this in `Context.network`.
package protocol Network {
    var http: any HTTPClient { get }

    /// Returns a client that leaves every connection and every look-up of a name to this SOCKS proxy.
    func http(through proxy: HostAndPort) -> any HTTPClient
    /// Serves a key log until a signal or a failure ends the process.
    func runLogServer(in folder: Path, on address: HostAndPort, limits: HTTPLimits, isReadOnly: Bool) throws
    /// Serves a relay until a signal or a failure ends the process.
    func runRelay(_ settings: RelaySettings) throws
    /// Serves an SSH agent until a signal or a failure ends the process. It calls `started` once clients can connect.
    func runSSHAgent(at socket: Path, answer: @escaping (AgentRequest) -> AgentReply, started: () -> Void) throws
    /// Returns when the chat is over. The lines that both sides agree to keep go into `archive`.
    func runChat(_ settings: TalkSettings, archive: ChatArchive) throws
    /// Returns when the user has left the room, or its host has closed it.
    func runRoom(_ settings: TalkSettings) throws
}
