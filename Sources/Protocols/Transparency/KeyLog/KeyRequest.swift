import Primitives

/// The body of a look-up, for one address or for several.
package struct KeyRequest: Sendable, Equatable, Codable {
    package static let path: String = "api/get-public-keys"
    package static let sizeLimit: Int = 4 << 10
    package static let mostAddresses: Int = 32

    private var address: String?
    private var addresses: [String]?
    /// The size of the largest tree that the client has seen. A copy of the log that lags can then pass the request on.
    package let seenSize: Int?

    package init(_ asked: [String], seenSize: Int? = nil) {
        if asked.count == 1 { address = asked.first } else { addresses = asked }
        self.seenSize = seenSize
    }

    package init(_ bytes: [UInt8], json: any JSONCoder) throws(ProofError) {
        guard let request = try? json.decode(Self.self, from: bytes), !request.asked.isEmpty else {
            throw .malformed(.request, #"it is not JSON of the form {"address": "ann@example.org"}"#)
        }
        guard request.asked.count <= Self.mostAddresses else {
            throw .malformed(.request, "it has more than \(Self.mostAddresses) addresses")
        }
        self = request
    }

    package var asked: [String] { address.map { [$0] } ?? addresses ?? [] }
    /// Whether the reply is a list of answers, and not one answer.
    package var isBatch: Bool { address == nil }
}

/// The request with which an owner sends news of a listed key. Its body is the certificate.
package enum KeyUpdateRequest {
    package static let path: String = "api/update-key"
    package static let type: String = "application/pgp-keys"
    package static let sizeLimit: Int = 1 << 20
}
