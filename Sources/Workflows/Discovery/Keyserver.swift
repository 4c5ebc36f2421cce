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
struct Keyserver: KeySource {
    /// The statuses besides 404 with which servers answer a path that they do not know.
    private static let unknownPath: [HTTPError.Reason] = [400, 403, 405, 501].map(HTTPError.Reason.status)

    let url: KeyserverURL
    let http: any HTTPClient

    var name: String { "the keyserver \(WebURL.host(of: url.base))" }

    func canLookUp(_ target: LookupTarget) -> Bool { true }

    /// Tries each interface, because no answer tells a missing key from a missing interface. The newer ones come
    /// first, since version 6 keys need them.
    func publication(for target: LookupTarget) throws -> Publication {
        let paths = try paths(for: target)
        for path in url.maySpeakVKS ? [paths.vks, paths.hkp2] : [paths.hkp2] {
            do {
                let found = try http.publication(at: url.base + path)
                guard found.isEmpty else { return found }
            } catch let error as HTTPError where Self.unknownPath.contains(error.reason) {
                continue
            } catch DiscoveryError.unreadableAnswer {
                continue
            }
        }
        return try http.publication(at: url.base + paths.hkp1)
    }

    /// Returns the path of one look-up in each interface.
    private func paths(for target: LookupTarget) throws -> (vks: String, hkp2: String, hkp1: String) {
        let lookup = "/pks/lookup?op=get&options=mr&exact=on&search="
        switch target {
        case .address(let address):
            guard let escaped = WebURL.escaping(address) else { throw DiscoveryError.nowhereToAsk(target) }
            return ("/vks/v1/by-email/\(escaped)", "/pks/v2/certs/by-identity/\(escaped)", lookup + escaped)
        case .keyID(let keyID):
            return ("/vks/v1/by-keyid/\(keyID)", "/pks/v2/certs/by-keyid/\(keyID)", "\(lookup)0x\(keyID)")
        case .fingerprint(let fingerprint):
            let hkp2 = "/pks/v2/certs/by-vfingerprint/\(fingerprint.bytes.count == 20 ? "04" : "06")\(fingerprint)"
            return ("/vks/v1/by-fingerprint/\(fingerprint)", hkp2, "\(lookup)0x\(fingerprint)")
        }
    }
}
