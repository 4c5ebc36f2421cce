import OpenPGP
import Primitives
import Sealing
import Transparency

// What a client remembers of logs. docs/store-format.md describes the rows.

/// A row that says itself where it belongs, so that a backup can carry it as it is.
package protocol LogRow: FieldCodable {
    static var domain: Domain { get }
    var rowKey: [UInt8] { get }
}

/// A log that the user trusts.
package struct LogPin: Sendable {
    package let url: LogURL
    package let policy: LogPolicy
    /// From entry 0. It tells one log from another, whatever their URLs and signing keys.
    let vrfKey: VRF.PublicKey
    /// The largest that has been seen.
    package internal(set) var checkpoint: Checkpoint

    package var origin: String { checkpoint.origin }

    /// Whether the two claim to be one log, so that the later must continue the earlier.
    func overlaps(_ other: LogPin) -> Bool { url == other.url || origin == other.origin || vrfKey == other.vrfKey }
}

/// What a log had for an address when the user last took keys from it.
package struct FirstUse {
    let log: VRF.PublicKey
    let address: String
    let keys: [Fingerprint]
    let entries: [Int]

    package static func rowKey(log: VRF.PublicKey, address: String) -> [UInt8] { log.bytes + address.utf8 }
}

extension LogPin: LogRow {
    package static let domain: Domain = Domain("log pins")

    package var rowKey: [UInt8] { Array(url.description.utf8) }

    package init(from fields: inout Fields) throws {
        url = try understood(LogURL(fields.text()))
        let key = try VerifierKey(fields.text())
        let witnesses: [VerifierKey] = try fields.texts().map(VerifierKey.init)
        let quorum = Int(try fields.number())
        vrfKey = try understood(VRF.PublicKey(fields.bytes()))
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
        log = try understood(VRF.PublicKey(fields.bytes()))
        address = try fields.text()
        keys = try fields.list().map { try understood(Fingerprint($0)) }
        entries = try fields.texts().map { try understood(Int($0)) }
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
        kind = try understood(Kind(rawValue: fields.text()))
        url = try fields.text()
        time = Time(seconds: Int(try fields.number()))
        earlier = try Checkpoint(fields.bytes())
        later = try Checkpoint(fields.bytes())
        keys = try fields.texts()
        proof = try fields.list().map { try understood(MerkleHash($0)) }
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
private func understood<Value>(_ value: Value?) throws -> Value {
    guard let value else { throw SealingError.newerFeature }
    return value
}
