import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Platform
import Primitives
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
    fileprivate static let address: Operand = .optional(
        "ADDRESS", help: "Look for this one, not for those of your keys")
    fileprivate static let proof: Operand = .required("PROOF", kind: .file, help: "The proof; - is standard input")
}

extension Option {
    fileprivate static let known: Option = .value(
        "known", "FINGERPRINT", repeats: true, help: "Count this key as yours, though its secret is not here")
    fileprivate static let leaf: Option = .value("leaf", "FILE", kind: .file, help: "The entry, byte for byte")
    fileprivate static let logKey: Option = .value("log-key", "VERIFIERKEY", help: "The log's key, as NAME+ID+KEY")
    fileprivate static let origin: Option = .value(
        "origin", "NAME", help: "Demand this origin, where one key signs for several logs")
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
