import CommandSupport
import Platform

/// What `cypher-net` lends to a command, and `cypher` lacks.
///
/// Both programs know every command. One that is declared with `needsNetwork` runs in `cypher-net`, where it finds
/// this in `Context.network`.
package protocol Network {
    var http: any HTTPClient { get }

    /// Serves a key log until a signal or a failure ends the process.
    func runLogServer(_ settings: LogServerSettings) throws
    /// Serves a relay until a signal or a failure ends the process.
    func runRelay(_ settings: RelaySettings) throws
    /// Returns when the chat is over. The lines that both sides agree to keep go into `archive`.
    func runChat(_ settings: TalkSettings, archive: ChatArchive) throws
    /// Returns when the user has left the room, or its host has closed it.
    func runRoom(_ settings: TalkSettings) throws
}

extension Context {
    /// The network, which is there for every command that is declared with `needsNetwork`.
    var network: any Network {
        get throws {
            guard let lentNetwork else { throw Failure(.other, "this command is not declared to need the network") }
            return lentNetwork
        }
    }
}
