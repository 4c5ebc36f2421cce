import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Platform
import Terminal
import Transparency

extension Command<Context> {
    static let logAudit: Self = Command(
        name: "audit",
        summary: "See every key that the pinned logs have in your name",
        details: """
            Downloads each log, recomputes its tree, and lists the entries for your addresses. The exit code is 1 if \
            one is a key whose secret you do not have, or if the server will not open one.
            """,
        examples: [
            Example("Audit all your addresses", "cypher log audit"),
            Example("From a machine without your key", "cypher log audit ann@example.org --known \"$FINGERPRINT\""),
        ],
        operands: [.address],
        options: [.known, .json],
        needsNetwork: true
    ) { arguments, context in
        let named: String? = arguments.value(.address)
        if let named, !UserID.isAddress(named) {
            throw arguments.error(.badValue(named, for: Operand.address.name, expected: "an e-mail address"))
        }
        let known: [Fingerprint] = try arguments.values(.known).map { text in
            if case .fingerprint(let fingerprint)? = KeyHandle(parsing: text) { return fingerprint }
            throw arguments.error(.badValue(text, for: Option.known.spelling, expected: "a whole fingerprint"))
        }
        let http: any HTTPClient = try context.network.http
        let logs: [PinnedLog] = try context.keyring().pinnedLogs(http: http)
        guard !logs.isEmpty else { throw Failure.noPinnedLog }
        let own: [StoredKey] = try context.keyring().ownKeys()
        let addresses: [String] = named.map { [UserID.folded($0)] } ?? own.flatMap(\.certificate.addresses).unique
        if addresses.isEmpty { Console.note("you have no key with an address, so only the trees are checked") }

        // One log that fails must not hide what another has.
        let results: [(pin: LogPin, audit: Result<LogAudit, any Error>)] = try logs.map { log in
            let audit: Result<LogAudit, any Error> = Result {
                try log.audit(addresses, own: Set(known + own.map(\.fingerprint)))
            }
            if case .failure(let error) = audit, logs.count > 1 { Console.warning("\(log.pin.url): \(error)") }
            if !arguments.has(.json) { try (try? audit.get())?.tell(of: addresses) }
            return (log.pin, audit)
        }
        if arguments.has(.json) { try Console.output.json(.array(results.map(json))) }
        let alarms: Int = try results.flatMap { try $0.audit.get().entries }.count { $0.verdict != .yours }
        guard alarms == 0 else {
            throw Failure(
                .other,
                "\(alarms.entries) in your name \(alarms == 1 ? "is" : "are") not yours, or could not be opened",
                hint: "Tell the log's operator and your correspondents. For a former key of yours, pass --known.")
        }
    }
}

extension Operand {
    fileprivate static let address: Operand = .optional(
        "ADDRESS", help: "Look for this one, not for those of your keys")
}

extension Option {
    fileprivate static let known: Option = .value(
        "known", "FINGERPRINT", repeats: true, help: "Count this key as yours, though its secret is not here")
}

extension LogAudit {
    fileprivate func tell(of addresses: [String]) throws {
        let origin: String = checkpoint.origin
        Console.error.note("The tiles of \(origin) match its checkpoint of \(checkpoint.head.size.entries).")
        let rows: [[DisplayText]] = entries.map {
            ["entry \($0.index)", "\($0.address)", "\($0.key?.description ?? "")", $0.verdict.words]
        }
        try Console.output.lines(Table(rows).lines())
        for address in addresses where !entries.contains(where: { $0.address == address }) {
            Console.note("it has no entry for \(address)")
        }
    }
}

extension LogAudit.Verdict {
    fileprivate var words: DisplayText {
        switch self {
        case .yours: "yours"
        case .foreign: Console.output.style.red("not yours")
        case .unreadable: Console.output.style.red("not a certificate for this address")
        case .unopened: Console.output.style.red("the server will not open it")
        }
    }
}

private func json(pin: LogPin, audit: Result<LogAudit, any Error>) -> JSON {
    let entries: [JSON] = ((try? audit.get().entries) ?? []).map {
        [
            "address": JSON($0.address), "index": JSON($0.index), "fingerprint": JSON($0.key?.description),
            "verdict": JSON($0.verdict.rawValue),
        ]
    }
    let problem: String? = if case .failure(let error) = audit { "\(error)" } else { nil }
    return [
        "url": JSON(pin.url.description), "origin": JSON(pin.origin),
        "size": JSON(try? audit.get().checkpoint.head.size),
        "entries": .array(entries), "problem": JSON(problem),
    ]
}
