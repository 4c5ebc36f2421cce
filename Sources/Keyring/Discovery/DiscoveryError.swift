import OpenPGP

/// Why no key was taken from the network. Escape it before showing it.
package enum DiscoveryError: Error {
    case nowhereToAsk(Sought)
    case notFound(Sought, asked: [String])
    /// The address leads to `old`, and the source offers `new`.
    case keyChanged(address: String, old: [Fingerprint], new: [Fingerprint])
    /// Keys came, but none that was asked for.
    case wrongKey(Sought, source: String)
    case unreadableAnswer(host: String, any Error)
}

extension DiscoveryError: CustomStringConvertible {
    package var description: String {
        switch self {
        case .nowhereToAsk(let sought): "there is nowhere to ask for \(sought)"
        case .notFound(let sought, let asked): "no key for \(sought) is in \(asked.joined(separator: " or "))"
        case .keyChanged(let address, _, _): "the key for \(address) has changed, and the new one was not stored"
        case .wrongKey(let sought, let source): "\(source) answered with a key that is not for \(sought)"
        case .unreadableAnswer(let host, let error): "the answer from \(host) holds no usable key: \(error)"
        }
    }
}
