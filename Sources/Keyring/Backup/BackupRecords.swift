import OpenPGP
import Primitives

// The plaintext of a backup: a first line, then records. docs/backup.md is the specification.

package enum BackupError: Error, Equatable, CustomStringConvertible {
    case notABackup
    case newerFormat
    case damaged(String)
    case nothingToBackUp

    package var description: String {
        switch self {
        case .notABackup: "this message is not a backup"
        case .newerFormat: "a newer cypher made this backup"
        case .damaged(let part): "the backup is damaged: \(part) cannot be read"
        case .nothingToBackUp: "there is no store to back up"
        }
    }
}

/// A line of `KIND LENGTH WORD...`, and then LENGTH bytes of text.
struct BackupRecord {
    enum Kind: String {
        case secretKey = "secret-key"
        case logPin = "log-pin"
        case logFirstUse = "log-first-use"
        case logEvidence = "log-evidence"
        case certificate, verified, revocation, certifications, address, setting, item, data, end
    }

    static let title: String = "cypher backup"
    static let format: Int = 1

    let kind: Kind
    let words: [String]
    let body: Block

    init(_ kind: Kind, _ words: [String] = [], body: Block = []) {
        self.kind = kind
        self.words = words
        self.body = body
    }

    /// Only keys are armored, so that an OpenPGP program finds them, and nothing else: a revocation least of all.
    init(_ kind: Kind, _ words: [String] = [], encoding bytes: Block) {
        self.init(kind, words, body: Base64.lines(bytes))
    }

    /// Free text as a word.
    static func word(_ text: String) -> String { Array(text.utf8).hex }

    func write(to sink: any Sink) throws {
        try sink.write(text: ([kind.rawValue, "\(body.count)"] + words).joined(separator: " ") + "\n")
        try sink.write(body)
    }

    func word<Value>(_ index: Int, as read: (String) -> Value?) throws -> Value {
        guard let value = words.dropFirst(index).first.flatMap(read) else { throw damage }
        return value
    }

    func text(_ index: Int) throws -> String {
        try word(index) { [UInt8](hex: $0).flatMap { String(validating: $0, as: UTF8.self) } }
    }

    func fingerprint(_ index: Int) throws -> Fingerprint {
        try word(index) { [UInt8](hex: $0).flatMap(Fingerprint.init) }
    }

    func decoded() throws -> Block {
        var decoder: Base64Decoder = Base64Decoder()
        return try Block(capacity: body.count + Base64Decoder.slack) { output in
            let (read, written) = decoder.decode(body, into: output)
            guard body.dropFirst(read).allSatisfy("=\n".utf8.contains) else { throw damage }
            return written
        }
    }

    func row<Row: LogRow>() throws -> Row {
        guard let row = try? Row(decoding: decoded()) else { throw damage }
        return row
    }

    var damage: BackupError { .damaged("a record of the kind \(kind.rawValue)") }
}

/// Reads records, and can look at the next one before it is taken.
final class BackupReader {
    private static let lineLimit: Int = 64 << 10
    /// Room for the largest certificate, in armor.
    private static let bodyLimit: Int = 4 * Limit.certificateSize.maximum

    private let source: BufferedSource
    private var upcoming: BackupRecord?

    init(_ source: any Source) throws {
        self.source = BufferedSource(source)
        guard let line = try line(), line.hasPrefix(BackupRecord.title + " "),
            let format = Int(line.dropFirst(BackupRecord.title.count + 1))
        else { throw BackupError.notABackup }
        guard format == BackupRecord.format else { throw BackupError.newerFormat }
    }

    /// The next record, if `isWanted` picks its kind.
    func next(if isWanted: (BackupRecord.Kind) -> Bool) throws -> BackupRecord? {
        let record: BackupRecord = try upcoming ?? read()
        upcoming = isWanted(record.kind) ? nil : record
        return upcoming == nil ? record : nil
    }

    private func read() throws -> BackupRecord {
        let words: [String] = try line()?.split(separator: " ").map(String.init) ?? []
        guard words.count >= 2, let length = Int(words[1]), (0...Self.bodyLimit).contains(length) else {
            throw BackupError.damaged("the start of a record")
        }
        guard let kind = BackupRecord.Kind(rawValue: words[0]) else { throw BackupError.newerFormat }
        let record: BackupRecord = BackupRecord(kind, Array(words.dropFirst(2)), body: try source.read(length))
        guard record.body.count == length else { throw record.damage }
        return record
    }

    private func line() throws -> String? {
        guard let end = try source.peek(Self.lineLimit).position(of: 0x0A) else { return nil }
        return String(decoding: try source.read(end + 1).dropLast(), as: UTF8.self)
    }
}
