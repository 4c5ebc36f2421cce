import CommandSupport
import Commands
import KeyLog
import Platform
import StrictJSON
import Terminal

/// The body of `cypher log serve`. It notes its own faults, and nothing about who asks for whom.
@Sendable func runLogServer(_ arguments: Arguments, _: Context) throws {
    let settings = try LogServerSettings(arguments)
    let service = try LogService(KeyLog(in: settings.folder), json: StrictJSONCoder())
    let listener: File = try .listening(on: settings.listen, for: settings.connections)
    var lastFault: String?
    let server = try HTTPServer(
        on: listener, connections: settings.connections, idleSeconds: settings.idleSeconds,
        bodyLimit: LogService.bodyLimit
    ) { method, path, body in
        do {
            return try service.reply(to: method, path: path, body: body)
        } catch {
            if lastFault != "\(error)" { Console.warning("\(error)") }
            lastFault = "\(error)"
            return LogService.Reply(refusing: 500, "the log cannot be read")
        }
    }
    Console.error.note("listening on \(try listener.localAddress())")
    try server.run()
}
