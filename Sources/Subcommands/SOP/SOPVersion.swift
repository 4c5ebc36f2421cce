import CommandSupport
import Terminal

extension SOP {
    /// 5.1.1.
    static let version: Command<Void> = command(
        "version", "Show the version", usage: "--sop-spec", options: [.backend, .extended, .sopSpec, .sopv]
    ) { arguments, _ in
        let own: DisplayText = "cypher \(cypherVersion)"
        switch try arguments.exclusive(.backend, .extended, .sopSpec, .sopv) {
        case .extended?: try Console.output.lines([own, "OpenPGP as in RFC 9580", "\(draft)"])
        case .sopSpec?: try Console.output.line("\(draft)")
        case .sopv?: try Console.output.line("1.2")
        default: try Console.output.line(own)
        }
    }
}

extension Option {
    fileprivate static let backend: Option = .flag("backend", help: "That of the OpenPGP code, which is cypher's own")
    fileprivate static let extended: Option = .flag("extended", help: "With the standards that it follows")
    fileprivate static let sopSpec: Option = .flag("sop-spec", help: "That of the draft")
    fileprivate static let sopv: Option = .flag("sopv", help: "That of the subset for verifying")
}
