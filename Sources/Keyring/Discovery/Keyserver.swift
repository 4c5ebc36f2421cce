import OpenPGP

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

/// A server of the Verifying Keyserver interface, or of HKP (draft-gallagher-openpgp-hkp).
struct Keyserver: KeySource {
    let url: KeyserverURL
    let http: any HTTPClient

    var name: String { "the keyserver \(WebAddress.host(of: url.base))" }

    func takes(_ sought: Sought) -> Bool { true }

    func certificates(for sought: Sought) throws -> [Certificate] {
        let (vks, hkp): (String, String) =
            switch sought {
            case .address(let address): ("by-email/" + WebAddress.escaping(address), WebAddress.escaping(address))
            case .fingerprint(let fingerprint): ("by-fingerprint/\(fingerprint)", "0x\(fingerprint)")
            }
        let found: [Certificate] = url.maySpeakVKS ? try http.certificates(at: "\(url.base)/vks/v1/\(vks)") : []
        guard found.isEmpty else { return found }
        return try http.certificates(at: "\(url.base)/pks/lookup?op=get&options=mr&exact=on&search=\(hkp)")
    }
}
