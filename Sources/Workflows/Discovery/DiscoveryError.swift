import OpenPGP

/// Why no key was taken from the network.
package enum DiscoveryError: Error {
    case nowhereToAsk(LookupTarget)
    case notFound(LookupTarget, asked: [String])
    /// Neither host of a Web Key Directory was found.
    case unreachableDomain(String)
    /// The source has too many keys to store, or to choose among.
    case severalKeys(LookupTarget, source: String, [Fingerprint])
    /// The address leads to `old`, and the source offers `new`.
    case keyChanged(address: String, old: [Fingerprint], new: [Fingerprint])
    /// Keys came, but none that was asked for.
    case wrongKey(LookupTarget, source: String)
    case unreadableAnswer(host: String, any Error)
}

extension DiscoveryError: CustomStringConvertible {
    package var description: String {
        switch self {
        case .nowhereToAsk(let target): "there is nowhere to ask for \(target)"
        case .notFound(let target, let asked): "no key for \(target) is in \(asked.joined(separator: " or "))"
        case .unreachableDomain(let domain): "cannot reach \(domain) to ask its Web Key Directory"
        case .severalKeys(let target, let source, let keys): "\(source) has \(keys.count) keys for \(target)"
        case .keyChanged(let address, _, _): "the key for \(address) has changed, and the new one was not stored"
        case .wrongKey(let target, let source): "\(source) answered with a key that is not for \(target)"
        case .unreadableAnswer(let host, let error): "the answer from \(host) holds no usable key: \(error)"
        }
    }
}
