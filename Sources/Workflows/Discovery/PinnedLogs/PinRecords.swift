import OpenPGP
import Primitives
import Sealing
import Transparency

// These are the rows in which a client remembers logs. docs/store-format.md describes them.

/// A row that knows its own domain and key, so that a backup can carry it as it is.
package protocol LogRow: FieldCodable {
    static var domain: Domain { get }
    var rowKey: [UInt8] { get }
}

/// A log that the user trusts.
package struct LogPin: Sendable {
    package let url: LogURL
    package let policy: LogPolicy
    /// The key in entry 0. It tells one log from another, whatever their URLs and signing keys.
    let vrfKey: VRF.PublicKey
    /// The largest checkpoint that has been seen.
    package internal(set) var checkpoint: Checkpoint

    package var origin: String { checkpoint.origin }

    /// Returns whether the two pins claim to be one log, so that the later must continue the earlier.
    func overlaps(_ other: LogPin) -> Bool { url == other.url || origin == other.origin || vrfKey == other.vrfKey }
}

/// What a log had for an address when the user last took keys from it.
package struct FirstUse {
    let log: VRF.PublicKey
    let address: String
    let keys: [Fingerprint]
    let entries: [Int]

    static func rowKey(log: VRF.PublicKey, address: String) -> [UInt8] { log.bytes + address.utf8 }
}

/// Two signed checkpoints, the later of which does not continue the earlier.
package struct LogConflict: Sendable, CustomStringConvertible {
    package enum Kind: String, Sendable {
        /// The trees differ where they overlap.
        case fork
        /// The later tree is smaller.
        case rollback
        /// The tiles that would settle it were wrong, or could not be had.
        case unproven
    }

    package let kind: Kind
    package let url: String
    package let time: Time
    package let earlier: Checkpoint
    package let later: Checkpoint
    /// The verifier keys of the two checkpoints.
    package let keys: [String]
    /// The proof of a fork: the root that the larger tree had at the size of the smaller, then its consistency proof.
    package let proof: [MerkleHash]

    package var description: String {
        let log = "the log \(earlier.origin)"
        return switch kind {
        case .fork: "\(log) has forked: its checkpoint is not consistent with the last one seen"
        case .rollback: "\(log) has been rolled back: its checkpoint is not consistent with the last one seen"
        case .unproven: "\(log) does not prove its checkpoint consistent with the last one seen"
        }
    }
}

extension LogPin: LogRow {
    package static let domain: Domain = Domain("log pins")

    package var rowKey: [UInt8] { Array(url.description.utf8) }

    package init(from fields: inout Fields) throws {
        url = try readable(LogURL(fields.text()))
        let key = try VerifierKey(fields.text())
        let witnesses: [VerifierKey] = try fields.texts().map(VerifierKey.init)
        let quorum = Int(try fields.number())
        vrfKey = try readable(VRF.PublicKey(fields.bytes()))
        checkpoint = try Checkpoint(fields.bytes())
        policy = LogPolicy(key: key, witnesses: witnesses, quorum: quorum, origin: checkpoint.origin)
    }

    package var fields: [[UInt8]] {
        [
            rowKey, Array(policy.key.description.utf8), Fields.join(texts: policy.witnesses),
            policy.quorum.bigEndianBytes(4), vrfKey.bytes, checkpoint.note.bytes,
        ]
    }
}

extension FirstUse: LogRow {
    package static let domain: Domain = Domain("log first uses")

    package var rowKey: [UInt8] { Self.rowKey(log: log, address: address) }

    package init(from fields: inout Fields) throws {
        log = try readable(VRF.PublicKey(fields.bytes()))
        address = try fields.text()
        keys = try fields.list().map { try readable(Fingerprint($0)) }
        entries = try fields.texts().map { try readable(Int($0)) }
    }

    package var fields: [[UInt8]] {
        [log.bytes, Array(address.utf8), Fields.join(keys.map(\.bytes)), Fields.join(texts: entries)]
    }
}

extension LogConflict: LogRow {
    package static let domain: Domain = Domain("log evidence")

    /// The same pair is kept once, however often it is met.
    package var rowKey: [UInt8] {
        Hash.Algorithm.sha256.digest(of: Fields.join([Array(kind.rawValue.utf8), earlier.note.text, later.note.text]))
    }

    package init(from fields: inout Fields) throws {
        kind = try readable(Kind(rawValue: fields.text()))
        url = try fields.text()
        time = Time(seconds: Int(try fields.number()))
        earlier = try Checkpoint(fields.bytes())
        later = try Checkpoint(fields.bytes())
        keys = try fields.texts()
        proof = try fields.list().map { try readable(MerkleHash($0)) }
    }

    package var fields: [[UInt8]] {
        [
            Array(kind.rawValue.utf8), Array(url.utf8), UInt32(clamping: time.seconds).bigEndianBytes(4),
            earlier.note.bytes, later.note.bytes, Fields.join(texts: keys), Fields.join(proof.map(\.bytes)),
        ]
    }
}

extension Snapshot {
    func rows<Row: LogRow>(_: Row.Type) throws -> [Row] { try all(in: Row.domain).map { try Row(decoding: $0.value) } }

    func row<Row: LogRow>(_ key: [UInt8]) throws -> Row? {
        try value(in: Row.domain, key: key).map(Row.init(decoding:))
    }
}

extension Transaction {
    func put<Row: LogRow>(_ row: Row) throws { try put(row.encoded, in: Row.domain, key: row.rowKey) }

    package func putUnlessPresent<Row: LogRow>(_ row: Row) throws {
        if try !contains(in: Row.domain, key: row.rowKey) { try put(row) }
    }

    /// Takes a pin from a backup. Without the network, two checkpoints cannot be compared, so the store's stays.
    package func restore(_ pin: LogPin) throws {
        if try !rows(LogPin.self).contains(where: pin.overlaps) { try put(pin) }
    }
}

extension Fields {
    fileprivate static func join(texts: [some CustomStringConvertible]) -> [UInt8] {
        join(texts.map { Array($0.description.utf8) })
    }

    fileprivate mutating func texts() throws -> [String] { try list().map { String(decoding: $0, as: UTF8.self) } }
}

/// Rows are authenticated, so a value that this release cannot read comes from a later one.
private func readable<Value>(_ value: Value?) throws -> Value {
    guard let value else { throw SealingError.newerFeature }
    return value
}
