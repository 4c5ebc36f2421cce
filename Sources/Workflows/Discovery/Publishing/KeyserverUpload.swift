import OpenPGP
import Platform
import Primitives

/// Sends certificates to one keyserver, by VKS where it has that and otherwise by HKP.
package final class KeyserverUpload {
    /// What a verifying keyserver does with an address.
    package enum Status: String, Decodable {
        case unpublished, published, revoked
        /// It has sent a mail with a link, and serves the user ID once that has been opened.
        case pending
    }

    private struct Upload: Encodable {
        let keytext: String
    }

    private struct Confirmation: Encodable {
        let token: String
        let addresses: [String]
    }

    private struct Receipt: Decodable {
        let token: String
        let status: [String: String]
    }

    private struct Refusal: Decodable {
        let error: String
    }

    /// The part of an HKP server's report that says what it has not taken. Older servers answer with a web page.
    private struct Report: Decodable {
        struct Entry: Decodable {
            let comment: String?
        }

        let invalid: [Entry]
    }

    private static let answerLimit: Int = 1 << 20

    private let url: KeyserverURL
    private let http: any HTTPClient
    private var maySpeakVKS: Bool = true

    package init(to url: KeyserverURL, http: any HTTPClient) {
        self.url = url
        self.http = http
    }

    /// Sends one certificate. A verifying keyserver is asked to mail those of `addresses` that it has not confirmed.
    /// Returns its status of each address, or nil for a server that confirms none.
    package func send(_ packets: [Packet], checksum: Bool, confirming addresses: [String]) throws -> [String: Status]? {
        let armored = MemorySink()
        try ArmorWriter(.publicKey, checksum: checksum, to: armored).finish(with: packets)
        let text = String(decoding: armored.contents, as: UTF8.self)
        if maySpeakVKS, var receipt = try call("upload", with: Upload(keytext: text)) {
            let unconfirmed: [String] = receipt.status.filter { address, status in
                Status(rawValue: status) == .unpublished && addresses.contains(UserID.folded(address))
            }.keys.sorted()
            if !unconfirmed.isEmpty {
                let request = Confirmation(token: receipt.token, addresses: unconfirmed)
                receipt = try call("request-verify", with: request) ?? receipt
            }
            let statuses: [(String, Status)] = receipt.status.map {
                (UserID.folded($0), Status(rawValue: $1) ?? .unpublished)
            }
            return Dictionary(statuses) { first, _ in first }
        }
        maySpeakVKS = false
        try add(text)
        return nil
    }

    /// Returns nil if the server has no such interface.
    private func call(_ name: String, with request: some Encodable) throws -> Receipt? {
        let response: HTTPResponse = try http.post(
            http.json.encode(request), as: "application/json", to: "\(url.base)/vks/v1/\(name)", limit: Self.answerLimit
        )
        if let refusal = try? http.json.decode(Refusal.self, from: response.body), response.status != 404 {
            throw PublishingError(refusalBy: "the keyserver \(url.host)", saying: refusal.error)
        }
        guard response.status != 404, !Keyserver.unknownPath.contains(response.status) else { return nil }
        let body: [UInt8] = try response.requiredBody()
        return try? http.json.decode(Receipt.self, from: body)
    }

    /// Servers of both versions of HKP take keys of every version here.
    private func add(_ text: String) throws {
        let address = "\(url.base)/pks/add"
        guard let escaped = WebURL.escaping(text) else { throw HTTPError(.failed("libcurl is missing"), at: address) }
        let response: HTTPResponse = try http.post(
            Array("keytext=\(escaped)".utf8), as: "application/x-www-form-urlencoded", to: address,
            limit: Self.answerLimit)
        guard (200...299).contains(response.status) else { throw HTTPError(.status(response.status), at: response.url) }
        if let refused = (try? http.json.decode(Report.self, from: response.body))?.invalid.first {
            throw PublishingError(refusalBy: "the keyserver \(url.host)", saying: refused.comment ?? "it is invalid")
        }
    }
}
