import Keyring
import OpenPGP
import Platform

/// What a source is asked for.
package enum LookupTarget: Equatable, Sendable, CustomStringConvertible {
    /// The address keeps the case in which it was typed.
    case address(String)
    case fingerprint(Fingerprint)

    /// Returns nil for anything else. A key ID is too short to name a key that comes from the network.
    package init?(_ text: String) {
        if case .fingerprint(let fingerprint)? = KeyHandle(parsing: text) {
            self = .fingerprint(fingerprint)
        } else if UserID.isAddress(text) {
            self = .address(text)
        } else {
            return nil
        }
    }

    package var description: String {
        switch self {
        case .address(let address): address
        case .fingerprint(let fingerprint): fingerprint.description
        }
    }
}

/// A place where certificates are published.
package protocol KeySource {
    /// The name that completes "found in", such as "the keyserver keys.example.org".
    var name: String { get }
    func canLookUp(_ target: LookupTarget) -> Bool
    /// Returns an empty publication if the source has no such key. The caller drops whatever was not asked for.
    func publication(for target: LookupTarget) throws -> Publication
    /// Returns whether a new key may be taken from a weaker source after this error. A failed proof never allows it.
    func mayBePassedOver(after error: any Error) -> Bool
}

extension KeySource {
    package func mayBePassedOver(after error: any Error) -> Bool { false }
}

/// The kinds of source, the strongest first.
package enum SourceKind: String, CaseIterable, Sendable {
    case log, wkd, keyserver
}

extension Keyring {
    /// Returns the sources of one kind, or else of all kinds, in the order in which to ask them. `keyserver` takes the
    /// place of the configured keyserver. With neither, no keyserver is asked.
    package func sources(_ only: SourceKind?, keyserver: KeyserverURL?, http: any HTTPClient) throws -> [any KeySource]
    {
        try (only.map { [$0] } ?? SourceKind.allCases).flatMap { kind -> [any KeySource] in
            switch kind {
            case .log: try pinnedLogs(http: http)
            case .wkd: [WebKeyDirectory(http: http)]
            case .keyserver: try (keyserver ?? configuredKeyserver()).map { [Keyserver(url: $0, http: http)] } ?? []
            }
        }
    }

    private func configuredKeyserver() throws -> KeyserverURL? {
        guard let text = try setting(.keyserver) else { return nil }
        guard let url = KeyserverURL(text) else { throw KeyringError.unreadableSetting(Setting.keyserver.rawValue) }
        return url
    }
}
