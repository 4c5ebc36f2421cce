import OpenPGP
import Platform

/// Where a keyserver is, as a user writes it.
package struct KeyserverURL: Equatable, Sendable {
    package static let expected: String = "a URL that starts with hkps://, hkp://, https:// or http://"

    /// With http or https, and without a final slash.
    let base: String
    /// Whether the scheme leaves open that it speaks VKS.
    let maySpeakVKS: Bool

    package init?(_ text: String) {
        let scheme: String = WebAddress.scheme(of: text)
        let host: String = WebAddress.host(of: text)
        let rest: Substring = text.dropFirst(scheme.count)
        guard ["hkps", "hkp", "https", "http"].contains(scheme), rest.hasPrefix("://" + host), !host.isEmpty,
            text.utf8.allSatisfy({ (0x21...0x7E).contains($0) && !"?#@\\".utf8.contains($0) })
        else { return nil }
        let hasPort: Bool = host.reversed().prefix { $0 != "]" }.contains(":")
        let path: String = rest.dropFirst(3 + host.count).split(separator: "/").map { "/" + $0 }.joined()
        base =
            (scheme.hasSuffix("s") ? "https://" : "http://") + host + (scheme == "hkp" && !hasPort ? ":11371" : "")
            + path
        maySpeakVKS = scheme.hasPrefix("http")
    }
}

/// A server of the Verifying Keyserver interface, or of HKP (draft-ietf-openpgp-hkp) in either version.
struct Keyserver: KeySource {
    /// Besides 404, what servers answer to a path that they do not know.
    private static let unknownPath: [HTTPError.Reason] = [400, 403, 405, 501].map(HTTPError.Reason.status)

    let url: KeyserverURL
    let http: any HTTPClient
    let vouchesForAddresses: Bool = false

    var name: String { "the keyserver \(WebAddress.host(of: url.base))" }

    func takes(_ target: LookupTarget) -> Bool { true }

    /// No answer tells a missing key from a missing interface, so each is tried. Version 6 keys need a newer one.
    func publication(for target: LookupTarget) throws -> Publication {
        let paths = Paths(target)
        for path in url.maySpeakVKS ? [paths.vks, paths.hkp2] : [paths.hkp2] {
            do {
                let found: Publication = try http.publication(at: url.base + path)
                guard found.isEmpty else { return found }
            } catch let error as HTTPError where Self.unknownPath.contains(error.reason) {
                continue
            } catch DiscoveryError.unreadableAnswer {
                continue
            }
        }
        return try http.publication(at: url.base + paths.hkp1)
    }
}

/// One question, in each interface.
private struct Paths {
    let vks: String
    let hkp2: String
    let hkp1: String

    init(_ target: LookupTarget) {
        let lookup: String = "/pks/lookup?op=get&options=mr&exact=on&search="
        switch target {
        case .address(let address):
            let escaped: String = WebAddress.escaping(address)
            vks = "/vks/v1/by-email/\(escaped)"
            hkp2 = "/pks/v2/certs/by-identity/\(escaped)"
            hkp1 = lookup + escaped
        case .fingerprint(let fingerprint):
            vks = "/vks/v1/by-fingerprint/\(fingerprint)"
            hkp2 = "/pks/v2/certs/by-vfingerprint/\(fingerprint.bytes.count == 20 ? "04" : "06")\(fingerprint)"
            hkp1 = "\(lookup)0x\(fingerprint)"
        }
    }
}
