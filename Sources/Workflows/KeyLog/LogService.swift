import OpenPGP
import Primitives
import Transparency

/// A log's side of HTTP, without the sockets. It only reads, and sees what other processes append at once.
package final class LogService {
    package struct Reply {
        fileprivate static let text: String = "text/plain; charset=utf-8"

        package let status: Int
        package let headers: [(name: String, value: String)]
        package let body: [UInt8]

        fileprivate init(_ body: [UInt8], type: String, caching: String = "no-store") {
            status = 200
            headers = [("Content-Type", type), ("Cache-Control", caching)]
            self.body = body
        }

        package init(refusing status: Int, _ reason: String, allowing methods: String? = nil) {
            self.status = status
            let allowed: [(String, String)] = methods.map { [("Allow", $0)] } ?? []
            headers = [("Content-Type", Self.text), ("Cache-Control", "no-store")] + allowed
            body = Array((reason + "\n").utf8)
        }
    }

    package static let bodyLimit: Int = KeyRequest.sizeLimit

    private let log: KeyLog
    private let json: any JSONCoder
    private let vrfKey: VRF.SecretKey
    private var latest: Checkpoint?

    /// The service needs the signing key and write access only if an append was cut short.
    package init(_ log: KeyLog, json: any JSONCoder) throws {
        if try !log.isPublished() { try log.withWriteLock {} }
        self.log = log
        self.json = json
        vrfKey = try log.vrfKey()
    }

    /// Answers one request. It throws only for the server's own faults.
    package func reply(to method: String, path: String, body: [UInt8]) throws -> Reply {
        let name: String = path.hasPrefix("/") ? String(path.dropFirst()) : ""
        if name == KeyRequest.path {
            return method == "POST" ? try lookUp(body) : Reply(refusing: 405, "use POST", allowing: "POST")
        }
        let tile: Tile? = Tile(path: name)
        guard tile != nil || name == Checkpoint.path else { return Reply(refusing: 404, "not found") }
        guard method == "GET" || method == "HEAD" else { return Reply(refusing: 405, "use GET", allowing: "GET, HEAD") }
        guard let tile else { return Reply(try checkpoint().note.bytes, type: Reply.text) }
        guard let contents = try log.folder.published(tile.path, limit: tile.sizeLimit) else {
            return Reply(refusing: 404, "no such tile")
        }
        return Reply(contents, type: "application/octet-stream", caching: "public, max-age=31536000, immutable")
    }

    private func lookUp(_ body: [UInt8]) throws -> Reply {
        let address: String
        do {
            address = try KeyRequest(body, json: json).address
        } catch {
            return Reply(refusing: 400, "\(error)")
        }
        guard UserID.isAddress(address) else { return Reply(refusing: 400, "that is not an e-mail address") }
        // Proofs are for the published checkpoint, whose tiles are sure to be there.
        let checkpoint = try checkpoint()
        let records: LogRecords = log.records
        let size: Int = checkpoint.head.size
        let listed: KeyAnswer? = try records.read {
            guard let listing = try records.listing(of: address) else { return nil }
            let entries: [KeyAnswer.Entry] = try listing.indices.filter { $0 < size }.map {
                try KeyAnswer.Entry(
                    index: $0, opening: records.opening($0), path: records.inclusionPath(of: $0, size: size))
            }
            return KeyAnswer(address: listing.evaluation, checkpoint: checkpoint, entries: entries)
        }
        // An audit needs the hash of an address that has no entry, too.
        let answer: KeyAnswer =
            try listed
            ?? KeyAnswer(address: vrfKey.evaluate(VRF.input(for: address)), checkpoint: checkpoint, entries: [])
        return Reply(try answer.encoded(json: json), type: "application/json")
    }

    private func checkpoint() throws -> Checkpoint {
        if try latest == nil || log.folder.publishedNote() != latest?.note.bytes {
            latest = try log.folder.publishedCheckpoint()
        }
        guard let latest else { throw LogError.damaged(log.folder.root, "its checkpoint is missing") }
        return latest
    }
}
