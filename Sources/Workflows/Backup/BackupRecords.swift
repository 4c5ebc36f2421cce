import Discovery
import OpenPGP
import Primitives

// The plaintext of a backup: a first line, then records. docs/backup.md is the specification.

package enum BackupError: Error, Equatable, CustomStringConvertible {
    case notABackup
    case newerFormat
    case damaged(String)
    /// The backup that is being written fails the reader, at this part.
    case wouldNotRestore(String)
    case nothingToBackUp

    package var description: String {
        switch self {
        case .notABackup: "this message is not a backup"
        case .newerFormat: "a newer cypher made this backup"
        case .damaged(let part): "the backup is damaged: \(part) cannot be read"
        case .wouldNotRestore(let part): "no backup was made, since \(part) could not be restored from it"
        case .nothingToBackUp: "there is no store to back up"
        }
    }
}

/// A line of `KIND LENGTH WORD...`, and then LENGTH bytes of text.
struct BackupRecord {
    enum Kind: String {
        case secretKey = "secret-key"
        case looseRevocation = "loose-revocation"
        case designatedRevocation = "designated-revocation"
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

    /// The line and the body.
    var encoded: [Block] {
        [Block(Array((([kind.rawValue, "\(body.count)"] + words).joined(separator: " ") + "\n").utf8)), body]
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
        var decoder = Base64Decoder()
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
