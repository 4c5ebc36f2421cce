import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal
import Transparency

extension Command<Context> {
    static let log: Self = Command(
        name: "log",
        summary: "Use or run a transparency log of keys",
        details: """
            An organisation publishes its people's keys in a list that can only grow. Once you have pinned it, \
            'cypher fetch' takes a key only with proof that it is in that list, where its owner can see it too.
            """,
        examples: [
            Example("Trust a log", "cypher log pin https://keys.example.org keys.example.org+1a2b3c4d+AbC..."),
            Example("See every key that it has in your name", "cypher log audit"),
        ],
        subcommands: [
            .logPin, .logUnpin, .logList, .logAudit, .logEvidence, .logVerify, .logInit, .logAdd, .logServe, .logKey,
        ],
        section: Section.finding
    )

    static let logPin: Self = Command(
        name: "pin",
        summary: "Trust a log, so that fetch and refresh ask it first",
        details: """
            Get the verifier key from the log's operator, not from the server. Pin a log again to change its key, its \
            URL or its witnesses: the last checkpoint that you have seen still binds it.
            """,
        examples: [Example("Trust a log", "cypher log pin https://keys.example.org keys.example.org+1a2b3c4d+AbC...")],
        operands: [.logURL, .verifierKey],
        options: .witnesses,
        needsNetwork: true
    ) { arguments, context in
        let url = try arguments.logURL()
        let policy: LogPolicy = try arguments.logPolicy(key: arguments.required(.verifierKey))
        let (pin, replaced) = try context.keyring().pinLog(at: url, policy: policy, http: context.network.http)
        Console.error.note("Pinned the log \(pin.origin), which has \(pin.checkpoint.head.size.entries).")
        for former in replaced {
            Console.note(
                "it continues the log that was pinned at \(former.url) with the key \(former.policy.key.label)")
            if former.policy.quorum > policy.quorum {
                Console.warning("the quorum of witnesses was \(former.policy.quorum), and is now \(policy.quorum)")
            }
        }
    }

    static let logUnpin: Self = Command(
        name: "unpin",
        summary: "Stop using a log, and forget its history",
        details: "Keys that came from it stay, and so does evidence against it. For a new key, just pin it again.",
        examples: [Example("Forget a log", "cypher log unpin https://keys.example.org")],
        operands: [.logURL]
    ) { arguments, context in
        let pin: LogPin = try context.keyring().unpinLog(at: arguments.logURL())
        Console.error.note("Unpinned the log \(pin.origin).")
    }

    static let logList: Self = Command(
        name: "list",
        aliases: ["ls"],
        summary: "List the pinned logs",
        examples: [Example("Compare your last checkpoints with someone else's", "cypher log list --json")],
        options: [.json]
    ) { arguments, context in
        let pins: [LogPin] = try context.keyring().logPins()
        if arguments.has(.json) {
            try Console.output.json(.array(pins.map(\.json)))
        } else if pins.isEmpty {
            Console.error.note("No log is pinned. 'cypher log pin' pins one.")
        } else {
            try Console.output.lines(Table([["URL", "KEY", "ENTRIES", "WITNESSES"]] + pins.map(\.cells)).lines())
        }
        for url in try context.keyring().logConflicts().map(\.url).unique {
            Console.warning("there is evidence against the log at \(url). See 'cypher log evidence'.")
        }
    }

    static let logEvidence: Self = Command(
        name: "evidence",
        summary: "Show the checkpoints with which a log has contradicted itself",
        details: "Each is signed by the log, so others can check them without trusting you.",
        examples: [Example("Save them for the log's operator", "cypher log evidence --json > evidence.json")],
        options: [.json]
    ) { arguments, context in
        let conflicts: [LogConflict] = try context.keyring().logConflicts()
        if arguments.has(.json) { return try Console.output.json(.array(conflicts.map(\.json))) }
        if conflicts.isEmpty { Console.error.note("No log has contradicted itself.") }
        try Console.output.lines(conflicts.map(\.lines).joined(separator: [""]).map { DisplayText($0) })
    }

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
        let logs: [PinnedLog] = try context.keyring().pinnedLogs(http: context.network.http)
        guard !logs.isEmpty else { throw Failure.noPinnedLog }
        let own: [StoredKey] = try context.keyring().ownKeys()
        let addresses: [String] = named.map { [UserID.folded($0)] } ?? own.flatMap(\.certificate.addresses).unique
        if addresses.isEmpty { Console.note("you have no key with an address, so only the trees are checked") }

        // One log that fails must not hide what another has.
        let results: [(pin: LogPin, audit: Result<LogAudit, any Error>)] = try logs.map { log in
            let audit = Result { try log.audit(addresses, own: Set(known + own.map(\.fingerprint))) }
            switch audit {
            case .success(let audit): if !arguments.has(.json) { try audit.printEntries(for: addresses) }
            case .failure(let error): if logs.count > 1 { Console.warning("\(log.pin.url): \(error)") }
            }
            return (log.pin, audit)
        }
        if arguments.has(.json) { try Console.output.json(.array(results.map(json))) }
        let suspectCount: Int = try results.flatMap { try $0.audit.get().entries }.count { $0.verdict != .yours }
        guard suspectCount == 0 else {
            let verb: String = suspectCount == 1 ? "is" : "are"
            throw Failure(
                .other, "\(suspectCount.entries) in your name \(verb) not yours, or could not be opened",
                hint: "Tell the log's operator and your correspondents. For a former key of yours, pass --known.")
        }
    }

    static let logVerify: Self = Command(
        name: "verify",
        summary: "Check a proof that a file is in a log, offline",
        details: """
            PROOF is in the format c2sp.org/tlog-proof@v1, from any log. The exit code is 3 if a signature or the proof \
            fails, and 41 if the file is malformed. Cosignatures count only for the witnesses that you name.
            """,
        examples: [Example("Check an entry", "cypher log verify entry.tlog-proof --leaf entry --log-key \"$LOG_KEY\"")],
        operands: [.proof],
        options: [.leaf, .logKey, .origin] + .witnesses + [.json]
    ) { arguments, context in
        var policy: LogPolicy = try arguments.logPolicy(key: arguments.required(.logKey))
        policy.origin = arguments.value(.origin)
        let leaf: FileSource = try context.files.source(arguments.required(.leaf))
        guard let text = try context.files.source(arguments.required(.proof)).collect(limit: LogProof.sizeLimit) else {
            throw ProofError.malformed(.proof, "it is too long")
        }
        let proof = try LogProof([UInt8](revealing: text))
        let cosigners: Int
        do {
            cosigners = try proof.verify(MerkleHash(leaf: leaf), under: policy)
        } catch let error as ProofError {
            throw error.failure(error.failure.status, "Check that the proof, the leaf and the keys belong together.")
        }

        let origin: String = proof.checkpoint.origin
        let size: Int = proof.checkpoint.head.size
        let witnessed: String =
            policy.quorum == 0 ? "" : ", cosigned by \(cosigners) of \(policy.witnessCount) witnesses"
        Console.error.note("Good proof: entry \(proof.index) of \(size) in \(origin)\(witnessed).")
        guard arguments.has(.json) else { return }
        try Console.output.json([
            "origin": JSON(origin), "size": JSON(size), "root": JSON(proof.checkpoint.head.root.description),
            "index": JSON(proof.index), "witnesses": JSON(cosigners),
        ])
    }
}

extension Operand {
    static let logFolder: Operand = .required("DIR", kind: .folder, help: "The log's folder")
    static let logURL: Operand = .required("URL", help: "Where the log is served")

    fileprivate static let verifierKey: Operand = .required("VERIFIERKEY", help: "The log's key, as NAME+ID+KEY")

    fileprivate static let address: Operand = .optional(
        "ADDRESS", help: "Look for this one, not for those of your keys")
    fileprivate static let proof: Operand = .required("PROOF", kind: .file, help: "The proof; - is standard input")
}

extension Option {
    fileprivate static let witness: Option = .value(
        "witness", "KEY", repeats: true, help: "Demand a cosignature by the witness with this verifier key")
    fileprivate static let quorum: Option = .value("quorum", "N", help: "Make do with N of the witnesses, not all")

    fileprivate static let known: Option = .value(
        "known", "FINGERPRINT", repeats: true, help: "Count this key as yours, though its secret is not here")
    fileprivate static let leaf: Option = .value("leaf", "FILE", kind: .file, help: "The entry, byte for byte")
    fileprivate static let logKey: Option = .value("log-key", "VERIFIERKEY", help: "The log's key, as NAME+ID+KEY")
    fileprivate static let origin: Option = .value(
        "origin", "NAME", help: "Demand this origin, where one key signs for several logs")
}

extension [Option] {
    static let witnesses: [Option] = [.witness, .quorum]
}

extension Failure {
    static let noPinnedLog: Failure = Failure(
        .missingArgument, "no log is pinned", hint: "Pin one with 'cypher log pin URL VERIFIERKEY'.")
}

extension Arguments {
    func logFolder() throws -> Path {
        Path(try required(.logFolder, expected: "a folder") { $0.isEmpty ? nil : $0 })
    }

    func logURL() throws -> LogURL { try required(.logURL, expected: LogURL.expected, as: LogURL.init) }

    /// Returns the policy of the log's verifier key, with the witnesses and the quorum that the options name.
    func logPolicy(key text: String) throws -> LogPolicy {
        let key: VerifierKey = try Self.key(text, as: .log)
        let witnesses: [VerifierKey] = try values(.witness).unique.map { try Self.key($0, as: .witness) }
        guard !witnesses.isEmpty || !has(.quorum) else { throw error(.missingArgument(Option.witness.spelling)) }
        let quorum: Int = try number(.quorum, upTo: 255) ?? witnesses.unique(by: \.publicKey).count
        return LogPolicy(key: key, witnesses: witnesses, quorum: quorum)
    }

    func number(_ option: Option, upTo limit: Int) throws -> Int? {
        try value(option, expected: "a number from 1 to \(limit)") {
            Int($0).flatMap { (1...limit).contains($0) ? $0 : nil }
        }
    }

    private static func key(_ text: String, as role: VerifierKey.Role) throws -> VerifierKey {
        let key = try VerifierKey(text)
        guard key.role == role else {
            throw Failure(
                .badData, "\(key.label) is the key of a \(key.role), not of a \(role)",
                hint: "Only the keys of witnesses go with --witness.")
        }
        return key
    }
}

extension Int {
    /// The number with its noun, such as "3 entries".
    var entries: String { self == 1 ? "1 entry" : "\(self) entries" }
}

extension LogPin {
    fileprivate var json: JSON {
        [
            "url": JSON(url.description), "origin": JSON(origin), "key": JSON(policy.key.description),
            "witnesses": JSON(policy.witnesses.map(\.description)), "quorum": JSON(policy.quorum),
            "size": JSON(checkpoint.head.size), "checkpoint": JSON(checkpoint.noteText),
        ]
    }

    fileprivate var cells: [DisplayText] {
        let witnesses: DisplayText = policy.quorum == 0 ? "none" : "\(policy.quorum) of \(policy.witnessCount)"
        return ["\(url)", "\(policy.key.label)", "\(checkpoint.head.size)", witnesses]
    }
}

extension Checkpoint {
    /// The whole note, with its signatures.
    fileprivate var noteText: String { String(decoding: note.bytes, as: UTF8.self) }
}

extension LogConflict {
    fileprivate var json: JSON {
        [
            "kind": JSON(kind.rawValue), "url": JSON(url), "time": JSON(time.rfc3339), "keys": JSON(keys),
            "earlier": JSON(earlier.noteText), "later": JSON(later.noteText), "proof": JSON(proof.map(\.description)),
        ]
    }

    fileprivate var lines: [String] {
        let text: String = """
            \(time.dateAndTime), at \(url): \(self).

            Seen before:

            \(earlier.noteText)
            Seen then:

            \(later.noteText)
            """
        return text.split(separator: "\n", omittingEmptySubsequences: false).dropLast().map(String.init)
    }
}

extension LogAudit {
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
