/// A named set of rows under a key of its own. It comes into being with its first row.
package struct Domain: Sendable, Hashable {
    enum Kind: String {
        case rows
        /// Each row is a `SealedSecret`, which a reseal must renew.
        case secrets
    }

    /// Where secret keys are.
    package static let secretKeys: Domain = Domain(ofSecrets: "secret keys")

    package let name: String
    let kind: Kind

    var holdsSecrets: Bool { kind == .secrets }
}

extension Domain {
    package init(_ name: String) { self.init(name: name, kind: .rows) }

    /// A domain for `seal` and `unseal`.
    package init(ofSecrets name: String) { self.init(name: name, kind: .secrets) }
}
