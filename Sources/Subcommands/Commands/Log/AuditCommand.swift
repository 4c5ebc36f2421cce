import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Primitives
import Terminal

extension Command<Context> {
    static let logAudit: Self = Command(
        name: "audit",
        summary: "See every key that the pinned logs have in your name",
        details: """
            Downloads each log, recomputes its tree, and lists the entries for your addresses. The exit code is 1 if \
            one is a key whose secret you do not have, or if the server will not open one. It is also 1 if a log lacks a \
            revocation that you have made, or has withdrawn a key that you still use.
            """,
        examples: [
            Example("Audit all your addresses", "cypher log audit"),
            Example("From a machine without your key", "cypher log audit ann@example.org --known \"$FINGERPRINT\""),
        ],
        operands: [.address],
        options: [.known, .json],
        needsNetwork: true
    ) { arguments, context in
        let named: String? = try arguments.address(.address)
        let known: [Fingerprint] = try arguments.values(.known).map {
            try arguments.fingerprint($0, for: Option.known.spelling)
        }
        let logs: [PinnedLog] = try context.keyring().pinnedLogs(http: context.http())
        guard !logs.isEmpty else { throw Failure.noPinnedLog }
        let own: [StoredKey] = try context.keyring().ownKeys()
        let addresses: [String] = named.map { [$0] } ?? own.flatMap(\.certificate.addresses).unique
        if addresses.isEmpty { Console.note("you have no key with an address, so only the trees are checked") }

        // One log that fails must not hide what another has.
        let results: [(log: PinnedLog, audit: Result<LogAudit, any Error>)] = try logs.map { log in
            let covered: [String] = addresses.filter(log.terms.covers)
            let audit = Result { try log.audit(covered, own: Set(known + own.map(\.fingerprint)), former: Set(known)) }
            switch audit {
            case .success(let audit): if !arguments.has(.json) { try audit.printEntries(for: covered) }
            case .failure: if logs.count > 1 { Console.warning("\(log.terms.url) has failed its audit") }
            }
            log.noteNewerKey()
            return (log, audit)
        }
        if arguments.has(.json) { try Console.output.json(.array(results.map(json))) }
        try forEachDespiteErrors(results) { try forEachDespiteErrors($0.audit.get().failures) { throw $0 } }
    }
}

extension Operand {
    fileprivate static let address: Operand = .optional(
        "ADDRESS", help: "Look for this one, not for those of your keys")
}

extension Option {
    fileprivate static let known: Option = .value(
        "known", "FINGERPRINT", repeats: true, help: "Accept this key's entries and its withdrawal, as a former key's")
}

extension LogAudit {
    /// What the owner must act on.
    fileprivate var failures: [Failure] {
        let log = "the log \(checkpoint.origin)"
        let count: Int = entries.count(where: \.verdict.isSuspect)
        let suspects = Failure(
            .other, "\(count.entries) in your name \(count == 1 ? "is" : "are") not yours, or could not be opened",
            hint: "Tell the log's operator and your correspondents. For a former key of yours, pass --known.")
        return withdrawn.map {
            Failure(
                .other, "\(log) has withdrawn your key \($0.key) from \($0.address)",
                hint: "Ask its operator why. If that is as it should be, pass --known \($0.key).")
        }
            + missingRevocations.map {
                Failure(
                    .other, "\(log) lacks a revocation in your key \($0.key) for \($0.address)",
                    hint: "Send it with 'cypher publish \($0.key) --log'.")
            } + (count == 0 ? [] : [suspects])
    }

    fileprivate func printEntries(for addresses: [String]) throws {
        Console.error.note("The tiles of \(checkpoint.origin) match its checkpoint of \(checkpoint.head.size.entries).")
        let rows: [[DisplayText]] = entries.map {
            ["entry \($0.index)", "\($0.address)", "\($0.key?.description ?? "")", $0.verdict.label]
        }
        try Console.output.lines(Table(rows).lines())
        for address in addresses where !entries.contains(where: { $0.address == address }) {
            Console.note("it has no entry for \(address)")
        }
    }
}

extension LogAudit.Verdict {
    fileprivate var label: DisplayText {
        switch self {
        case .yours: "yours"
        case .withdrawal: Console.output.style.yellow("withdrawn from here on")
        case .foreign: Console.output.style.red("not yours")
        case .unreadable: Console.output.style.red("not a certificate for this address")
        case .unopened: Console.output.style.red("the server will not open it")
        }
    }
}

private func json(log: PinnedLog, audit: Result<LogAudit, any Error>) -> JSON {
    let entries: [JSON] = ((try? audit.get().entries) ?? []).map {
        [
            "address": JSON($0.address), "index": JSON($0.index), "fingerprint": JSON($0.key?.description),
            "verdict": JSON($0.verdict.rawValue),
        ]
    }
    func list(_ bindings: (LogAudit) -> [LogAudit.Binding]) -> JSON {
        .array(
            ((try? bindings(audit.get())) ?? []).map {
                ["address": JSON($0.address), "fingerprint": JSON($0.key.description)]
            })
    }
    let problem: String? = if case .failure(let error) = audit { "\(error)" } else { nil }
    return [
        "url": JSON(log.terms.url.description), "origin": JSON(log.origin),
        "size": JSON(try? audit.get().checkpoint.head.size),
        "entries": .array(entries), "problem": JSON(problem),
        "missingRevocations": list(\.missingRevocations), "withdrawn": list(\.withdrawn),
    ]
}
