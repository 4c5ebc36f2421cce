import Platform
import Primitives

/// The keys that a mail domain publishes on its own web server (draft-koch-openpgp-webkey-service-22, 3.1).
struct WebKeyDirectory: KeySource {
    /// The URLs of one address's key.
    struct Location {
        let domain: String
        /// The name of the key's file.
        let hash: String
        let advanced: String
        let direct: String

        /// Returns nil unless the domain is a host name. Anything else could point the request at another place.
        init?(_ address: String) {
            let halves: [ArraySlice<UInt8>] = Array(address.utf8).split(separator: UInt8(ascii: "@"))
            guard halves.count == 2, Self.isDomain(halves[1]) else { return nil }
            domain = String(decoding: halves[1], as: UTF8.self).lowercased()
            // Only ASCII is put in lower case.
            let folded: [UInt8] = halves[0].map { (0x41...0x5A).contains($0) ? $0 | 0x20 : $0 }
            guard let digest = try? Hash(.sha1).update(folded).digest(),
                let localPart = WebURL.escaping(String(decoding: halves[0], as: UTF8.self))
            else { return nil }
            hash = Self.zBase32(digest)
            let file = "hu/\(hash)?l=\(localPart)"
            advanced = "https://openpgpkey.\(domain)/.well-known/openpgpkey/\(domain)/\(file)"
            direct = "https://\(domain)/.well-known/openpgpkey/\(file)"
        }

        /// A domain has two labels or more. The last starts with a letter, which rules out IP addresses.
        private static func isDomain(_ text: ArraySlice<UInt8>) -> Bool {
            let labels: [ArraySlice<UInt8>] = text.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false)
            guard labels.count > 1, text.count <= 253, let initial = labels.last?.first, initial >= UInt8(ascii: "A")
            else { return false }
            return labels.allSatisfy { (1...63).contains($0.count) && $0.allSatisfy(isLetterDigitOrHyphen) }
        }

        private static func isLetterDigitOrHyphen(_ byte: UInt8) -> Bool {
            let character = Character(Unicode.Scalar(byte))
            return character.isASCII && (character.isLetter || character.isNumber || character == "-")
        }

        /// Encodes a whole number of five-bit groups (RFC 6189, 5.1.6).
        private static func zBase32(_ bytes: [UInt8]) -> String {
            let alphabet: [Character] = Array("ybndrfg8ejkmcpqxot1uwisza345h769")
            func bit(_ position: Int) -> Int { Int(bytes[position / 8] >> (7 - position % 8) & 1) }
            let groups: [Range<Int>] = stride(from: 0, to: 8 * bytes.count, by: 5).map { $0..<$0 + 5 }
            return String(groups.map { group in alphabet[group.map(bit).reduce(0) { 2 * $0 + $1 }] })
        }
    }

    let name: String = "the Web Key Directory"
    let http: any HTTPClient

    func canLookUp(_ target: LookupTarget) -> Bool { location(of: target) != nil }

    /// The direct method serves only where the advanced one's host does not exist, not where it fails or has no key.
    func publication(for target: LookupTarget) throws -> Publication {
        guard let location = location(of: target) else { return Publication() }
        for url in [location.advanced, location.direct] {
            do {
                var publication = try http.publication(at: url)
                publication.vouchesForAddresses = true
                return publication
            } catch let error as HTTPError
                where error.url == url && [.unknownHost, .beyondProxy].contains(error.reason)
            {
                continue
            }
        }
        // A machine that is offline gets here too, so this must not pass for "no key".
        throw DiscoveryError.unreachableDomain(WebURL.host(of: location.direct))
    }

    /// Most domains have no directory, and their web servers answer in all sorts of ways. Only a failure of TLS stops
    /// the search, because TLS is the proof here.
    func mayBePassedOver(after error: any Error) -> Bool {
        switch (error as? HTTPError)?.reason {
        case .untrusted?, .unsafeRedirect?: false
        default: true
        }
    }

    private func location(of target: LookupTarget) -> Location? {
        if case .address(let address) = target { Location(address) } else { nil }
    }
}
