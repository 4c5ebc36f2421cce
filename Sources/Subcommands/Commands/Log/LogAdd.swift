import CommandSupport
import KeyLog
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let logAdd: Self = Command(
        name: "add",
        summary: "Append certificates or revocations to your log",
        details: """
            A certificate gets one entry for each of its addresses, unless the log has all of it already. You vouch \
            that the key belongs to those addresses, and no entry can be taken back. A running server serves the new \
            entries at once.
            """,
        examples: [Example("Publish two keys", "cypher log add /srv/keys ann.asc bob.asc")],
        operands: [.logFolder, .certificates],
        options: [.json]
    ) { arguments, context in
        let log = try KeyLog(in: arguments.logFolder())
        let additions: LogAdditions = try log.add(context.files.keys(in: arguments.values(.certificates)), at: .now)
        additions.tell()
        if arguments.has(.json) { try Console.output.json(additions.json) }
    }
}

extension Operand {
    fileprivate static let certificates: Operand = .oneOrMore(
        "CERTFILE", kind: .file, help: "Certificates or revocations; - is standard input")
}

extension LogAdditions {
    fileprivate func tell() {
        if entries.count <= Console.mostListed {
            let rows: [[DisplayText]] = entries.map {
                [$0.index.map { "entry \($0)" } ?? "unchanged", "\($0.key)", "\($0.address)"]
            }
            try? Console.error.lines(Table(rows).lines())
        }
        skipped.warn()
        for entry in entries where entry.hasConflictingKeys {
            Console.warning("\(entry.address) had another key, so its correspondents must accept the change")
        }
        Console.error.note("Added \(entries.count { $0.index != nil }.entries). The log now has \(size).")
    }

    fileprivate var json: JSON {
        [
            "size": .number(size),
            "entries": .array(
                entries.map {
                    ["address": JSON($0.address), "fingerprint": JSON($0.key.description), "index": JSON($0.index)]
                }),
            "skipped": skipped.json,
        ]
    }
}
