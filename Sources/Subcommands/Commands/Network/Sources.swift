import CommandSupport
import Discovery
import Keyring
import Platform
import Terminal

extension Option {
    fileprivate static let via: Option = .value(
        "via", "SOURCE", kind: .cases(of: SourceKind.self), help: "Ask only pinned logs, WKD or the keyserver")
    fileprivate static let keyserver: Option = .value(
        "keyserver", "URL", help: "Use this keyserver, not the configured one")
}

extension [Option] {
    static let sources: [Option] = [.via, .keyserver]
}

extension Context {
    /// Where the options and the settings say to look for keys.
    func keySources() throws -> [any KeySource] {
        let kind: SourceKind? = try arguments.choice(.via)
        let keyserver: KeyserverURL? = try arguments.value(
            .keyserver, expected: KeyserverURL.expected, as: KeyserverURL.init)
        if let kind, kind != .keyserver, keyserver != nil {
            throw arguments.error(.incompatibleOptions(["\(Option.via.spelling) \(kind)", Option.keyserver.spelling]))
        }
        let http: any HTTPClient = try network.http
        let sources: [any KeySource] = try keyring().sources(kind, keyserver: keyserver, http: http)
        guard sources.isEmpty else { return sources }
        throw kind == .log
            ? Failure.noPinnedLog
            : Failure(.missingArgument, "no keyserver is configured", hint: DiscoveryError.nameKeyserver)
    }
}
