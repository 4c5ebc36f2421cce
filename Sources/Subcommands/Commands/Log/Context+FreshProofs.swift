import Discovery
import Keyring
import OpenPGP
import Primitives
import Terminal

extension Option {
    static let fresh: Option = .flag("fresh", help: "Ask the pinned logs now, and stop unless they prove each key")
}

// Each of these may start the command afresh in `cypher-net`, so it comes before all other work.

extension Context {
    /// Has the pinned logs prove the stored keys that `names` mean, if `--fresh` or the setting asks for that.
    func proveFresh(_ names: [String], through proxy: HostAndPort? = nil) throws {
        let isDemanded: Bool = arguments.has(.fresh)
        guard !names.isEmpty, try isDemanded || keyring().mayNeedFreshProofs() else { return }
        try requireNetwork()
        guard try isDemanded || keyring().needsFreshProofs() else { return }
        try FreshProofs(keyring(), http: http(through: proxy)).prove(names, isDemanded: isDemanded)
    }

    /// Does the same for the signers that are named by address. A fingerprint still checks what a former member signed.
    func proveFreshSigners() throws {
        try proveFresh(arguments.values(.signer).filter { KeyQuery($0).address != nil })
    }

    /// Gets the network for an import, if the setting has new contacts checked.
    func prepareToCheckContacts() throws {
        if try keyring().mayNeedFreshProofs() { try requireNetwork() }
    }
}
