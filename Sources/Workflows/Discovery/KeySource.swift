import Keyring
import OpenPGP
import Platform
import Primitives

/// What is looked for.
package enum LookupTarget: Equatable, Sendable, CustomStringConvertible {
    /// In the case in which it was typed.
    case address(String)
    case fingerprint(Fingerprint)

    /// Nil for anything else. A key ID is too short to name a key that a stranger hands over.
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
    /// Completes "found in": "the keyserver keys.example.org".
    var name: String { get }
    /// False where anyone can publish a key under any address.
    var vouchesForAddresses: Bool { get }
    /// Whether it can be asked for that at all.
    func takes(_ target: LookupTarget) -> Bool
    /// What it offers: nothing, if it has no such key. The caller drops whatever was not asked for.
    func publication(for target: LookupTarget) throws -> Publication
    /// Whether a new key may be taken from a weaker source after this error. Never after a failed proof.
    func mayBePassedOver(after error: any Error) -> Bool
    /// Throws unless its last offer was rightly empty, where that can be proved. A weaker source is asked next.
    func proveAbsence() throws
    /// Has its last offer stored. A source that remembers earlier offers may refuse a change first.
    func admit(_ offer: [Certificate], acceptingChange: Bool, store: () throws -> ImportReport) throws -> ImportReport
}

extension KeySource {
    package var vouchesForAddresses: Bool { true }

    package func mayBePassedOver(after error: any Error) -> Bool { false }

    package func proveAbsence() throws {}

    package func admit(_: [Certificate], acceptingChange: Bool, store: () throws -> ImportReport) throws -> ImportReport
    {
        try store()
    }
}

/// The kinds of source, the strongest first.
package enum SourceKind: String, CaseIterable, Sendable {
    case log, wkd, keyserver
}

extension Keyring {
    /// The sources of one kind, or else of all, in the order in which to ask them. A `keyserver` that is named takes
    /// the place of the configured one; with neither, none is asked.
    package func sources(_ only: SourceKind?, keyserver: KeyserverURL?, http: any HTTPClient) throws -> [any KeySource]
    {
        try (only.map { [$0] } ?? SourceKind.allCases).flatMap { kind -> [any KeySource] in
            switch kind {
            case .log: try pinnedLogs(http: http).map(LogSource.init)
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
