/// A named set of rows under a key of its own. It comes into being with its first row.
package struct Domain: Sendable, Hashable {
    enum Kind: String {
        case rows
        /// Each row is a `SealedSecret`, which a reseal must renew.
        case secrets
        case alwaysOpenRows = "open rows"
        case alwaysOpenSecrets = "open secrets"
    }

    /// Where secret keys are.
    package static let secretKeys: Domain = Domain(ofSecrets: "secret keys")

    package let name: String
    let kind: Kind

    package var holdsSecrets: Bool { kind == .secrets || kind == .alwaysOpenSecrets }
    var isAlwaysOpen: Bool { kind == .alwaysOpenRows || kind == .alwaysOpenSecrets }
}

extension Domain {
    package init(_ name: String) { self.init(name: name, kind: .rows) }

    /// A domain for `seal` and `unseal`.
    package init(ofSecrets name: String) { self.init(name: name, kind: .secrets) }

    /// A domain that the privacy lock does not cover: `ProtectedStore.read` and `write` reach it with no passphrase.
    package init(alwaysOpen name: String) { self.init(name: name, kind: .alwaysOpenRows) }

    /// The same for `seal` and `unseal`. Its secrets can be listed and removed, but not opened, with no passphrase.
    package init(ofAlwaysOpenSecrets name: String) { self.init(name: name, kind: .alwaysOpenSecrets) }
}
