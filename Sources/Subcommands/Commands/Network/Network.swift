import CommandSupport
import Keyring
import Platform
import Terminal

/// What `cypher-net` has and `cypher` lacks.
///
/// Both programs know every command. One that needs only HTTP is written like any other, and takes its client from
/// `Context.network()`. One that needs sockets is declared with `run: Network.runBody`, and listed in `bodies`.
package struct Network {
    let http: any HTTPClient
    private let bodies: [String: Command<Context>.Action]

    /// `bodies` are found by the command's name as it is typed: `"log serve"`.
    package init(http: any HTTPClient, bodies: [String: Command<Context>.Action]) {
        self.http = http
        self.bodies = bodies
    }

    @Sendable static func runBody(_ arguments: Arguments, _ context: Context) throws {
        let name: String = arguments.path.dropFirst().joined(separator: " ")
        guard let body = try context.network().bodies[name] else {
            throw Failure(.other, "\(helper) has no command '\(name)'", hint: Helper.reinstall)
        }
        try body(arguments, context)
    }

    fileprivate static let helper: String = "cypher-net"
}

extension Context {
    /// In `cypher` this does not return: the process becomes `cypher-net`, which starts the command afresh. So call
    /// it after checking the arguments, and before reading input, asking or changing anything.
    func network() throws -> Network {
        if let ownNetwork { return ownNetwork }
        try ThisProcess.replace(with: Helper.path(of: Network.helper), Array(ThisProcess.arguments.dropFirst()))
    }
}
