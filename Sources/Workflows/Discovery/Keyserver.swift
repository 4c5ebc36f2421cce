import Platform

/// A keyserver's URL, as a user writes it.
package struct KeyserverURL: Equatable, Sendable {
    package static let expected: String = "a URL that starts with hkps://, hkp://, https:// or http://"
    private static let hkpPort: Int = 11371

    private let url: WebURL.Base

    package init?(_ text: String) {
        guard let url = WebURL.Base(text, schemes: ["hkps", "hkp", "https", "http"]) else { return nil }
        self.url = url
    }

    package var host: String { WebURL.host(of: base) }

    /// Whether the scheme leaves open that the server speaks VKS.
    var maySpeakVKS: Bool { url.scheme.hasPrefix("http") }

    /// The URL with http or https, and without a final slash.
    var base: String {
        let origin: String = (url.scheme.hasSuffix("s") ? "https://" : "http://") + url.authority
        let needsPort: Bool = url.scheme == "hkp" && WebURL(origin)?.port == nil && !origin.hasSuffix(":")
        return origin + (needsPort ? ":\(Self.hkpPort)" : "") + url.path
    }
}

/// A server of the Verifying Keyserver interface, or of HKP (draft-ietf-openpgp-hkp) in either version.
final class Keyserver: KeySource {
    /// The newer ones come first, since version 6 keys need them.
    private enum Interface: CaseIterable {
        case vks, hkp2, hkp1
        /// Version 2 as drafted until May 2026, with no slash after a fingerprint's version.
        case earlyHKP2
    }

    /// The statuses besides 404 with which servers answer a path that they do not know.
    static let unknownPath: [Int] = [400, 403, 405, 501]

    private let url: KeyserverURL
    private let http: any HTTPClient
    /// The interfaces that the server may have.
    private var interfaces: [Interface]

    init(url: KeyserverURL, http: any HTTPClient) {
        self.url = url
        self.http = http
        interfaces = Interface.allCases.filter { $0 != .vks || url.maySpeakVKS }
    }

    var name: String { "the keyserver \(url.host)" }

    func canLookUp(_ target: LookupTarget) -> Bool { true }

    /// Tries each interface until one has given a key, because no answer tells a missing key from a missing interface.
    func publication(for target: LookupTarget) throws -> Publication {
        for interface in interfaces {
            guard let path = try path(for: target, in: interface) else { continue }
            do {
                let found = try http.publication(at: url.base + path)
                guard !found.isEmpty else { continue }
                // A server may find an address by one interface and not by another, so only a fingerprint decides.
                if case .fingerprint = target {
                    interfaces = interface == .vks || interface == .hkp2 ? [interface] : [.hkp1, .earlyHKP2]
                }
                return found
            } catch  where meansNoSuchInterface(error, interface, target) {
                continue
            }
        }
        return Publication()
    }

    /// An error from the one interface that is left is the server's failure, and so is one from version 1, which all
    /// servers have. Only a fingerprint of 64 digits may be unknown to any.
    private func meansNoSuchInterface(_ error: any Error, _ interface: Interface, _ target: LookupTarget) -> Bool {
        let status: Int? = if case .status(let status)? = (error as? HTTPError)?.reason { status } else { nil }
        if status == 400, target.isVersion6 { return true }
        guard interface != .hkp1, interfaces.count > 1 else { return false }
        if case DiscoveryError.unreadableAnswer = error { return true }
        return status.map(Self.unknownPath.contains) ?? false
    }

    private func path(for target: LookupTarget, in interface: Interface) throws -> String? {
        var term: String = target.description
        if target.isAddress {
            guard let escaped = WebURL.escaping(term) else { throw DiscoveryError.nowhereToAsk(target) }
            term = escaped
        }
        return switch (interface, target) {
        case (.vks, .address): "/vks/v1/by-email/\(term)"
        case (.vks, .keyID): "/vks/v1/by-keyid/\(term)"
        case (.vks, .fingerprint): "/vks/v1/by-fingerprint/\(term)"
        case (.hkp2, .address): "/pks/v2/certs/by-identity/\(term)"
        case (.hkp2, .keyID): "/pks/v2/certs/by-keyid/\(term)"
        case (.hkp2, .fingerprint): "/pks/v2/certs/by-vfingerprint/\(target.isVersion6 ? "06" : "04")/\(term)"
        case (.hkp1, _): "/pks/lookup?op=get&options=mr&exact=on&search=\(target.isAddress ? "" : "0x")\(term)"
        case (.earlyHKP2, _): target.isVersion6 ? "/pks/v2/certs/by-vfingerprint/06\(term)" : nil
        }
    }
}

extension LookupTarget {
    fileprivate var isVersion6: Bool {
        if case .fingerprint(let fingerprint) = self { fingerprint.bytes.count > 20 } else { false }
    }
}
