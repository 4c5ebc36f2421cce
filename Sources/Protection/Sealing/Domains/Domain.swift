/// A named set of rows under a key of its own. Writing the first row creates it.
package struct Domain: Sendable, Hashable {
    enum Kind: String {
        case rows
        /// Each row is a `SealedSecret`, which a reseal must renew.
        case secrets
        case alwaysOpenRows = "open rows"
        case alwaysOpenSecrets = "open secrets"
    }

    package static let secretKeys: Domain = Domain(ofSecrets: "secret keys")

    package let name: String
    let kind: Kind

    package var holdsSecrets: Bool { kind == .secrets || kind == .alwaysOpenSecrets }
    var isAlwaysOpen: Bool { kind == .alwaysOpenRows || kind == .alwaysOpenSecrets }
}

extension Domain {
    package init(_ name: String) { self.init(name: name, kind: .rows) }

    /// Names a domain for `seal` and `unseal`.
    package init(ofSecrets name: String) { self.init(name: name, kind: .secrets) }

    /// Names a domain that the privacy lock does not cover, so that it can be read and written without a passphrase.
    package init(alwaysOpen name: String) { self.init(name: name, kind: .alwaysOpenRows) }

    /// Names a domain of secrets that the privacy lock does not cover. Without a passphrase they can be listed and
    /// removed, but not opened.
    package init(ofAlwaysOpenSecrets name: String) { self.init(name: name, kind: .alwaysOpenSecrets) }
}
