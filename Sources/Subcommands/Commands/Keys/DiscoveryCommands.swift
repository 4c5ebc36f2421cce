import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Primitives
import Terminal

extension Command<Context> {
    static let fetch: Self = Command(
        name: "fetch",
        summary: "Find someone's certificate on the network, and store it",
        details: """
            Pinned logs are asked first, then the Web Key Directory of the address's domain, then your keyserver if \
            you have named one. After a failed proof nothing weaker is asked. Only the key and the user ID that you \
            asked for are kept.

            An address stays with the first key that was stored for it. If another is published, fetch stops and \
            shows both.

            An https URL gives the certificates in that file, as 'cypher import' would take them.
            """,
        examples: [
            Example("Find a key by its address", "cypher fetch bob@example.org"),
            Example("Ask one keyserver", "cypher fetch bob@example.org --via keyserver --keyserver hkps://example.org"),
        ],
        operands: [.targets],
        options: [.via, .keyserver, .acceptChange, .json],
        section: Section.finding,
        needsNetwork: true
    ) { arguments, context in
        let names: [String] = arguments.values(.targets)
        let targets: [LookupTarget?] = try names.map { name in
            if name.lowercased().hasPrefix("https://") { return nil }
            guard !name.containsBytes(of: "://"), let target = LookupTarget(name) else {
                let expected = "an e-mail address or a whole fingerprint, or an https URL"
                throw arguments.error(.badValue(name, for: Operand.targets.name, expected: expected))
            }
            return target
        }
        let sources: [any KeySource] = targets.allSatisfy { $0 == nil } ? [] : try keySources(arguments, context)
        defer { sources.noteNewerKeys() }
        for source in sources { source.expect(targets.compactMap { $0 }) }
        var all = ImportReport()
        let outcome = Result {
            try forEachDespiteErrors(zip(names, targets)) { name, target in
                let report: ImportReport =
                    try target.map { try fetchKey(for: $0, from: sources, context) }
                    ?? context.keyring().fetch(fileAt: name, http: context.http())
                report.printSummary()
                for entry in report.entries { all.add(entry) }
                all.skipped += report.skipped
            }
        }
        if arguments.has(.json), !all.entries.isEmpty { try Console.output.json(all.json) }
        try outcome.get()
    }

    static let refresh: Self = Command(
        name: "refresh",
        summary: "Look for renewals and revocations of the stored keys",
        details: """
            Every source that 'cypher fetch' knows is asked, and learns which keys you ask after. No key and no user \
            ID is added. If a key cannot be checked, the others still are, and the exit code is 1.
            """,
        examples: [
            Example("Refresh all keys", "cypher refresh"),
            Example("Refresh one", "cypher refresh bob@example.org"),
        ],
        operands: [.keys],
        options: [.via, .keyserver, .json],
        section: Section.finding,
        needsNetwork: true
    ) { arguments, context in
        let sources: [any KeySource] = try keySources(arguments, context)
        let keyring = try context.keyring()
        let named: [String] = arguments.values(.keys)
        let keys: [StoredKey] = try named.isEmpty ? keyring.allKeys() : named.map(keyring.listedKey)
        if keys.isEmpty { Console.note("there is no key to refresh") }
        let results: [RefreshResult] = try keyring.refresh(keys, from: sources) { $0.printSummary() }
        sources.noteNewerKeys()
        if arguments.has(.json) { try Console.output.json(.array(results.map(\.json))) }
        let failed: Int = results.count(where: \.isIncomplete)
        guard failed == 0 else {
            throw Failure(
                .other, "\(failed) of \(keys.count) keys could not be checked",
                hint: "The warnings say why. What was found has been stored.")
        }
    }
}

extension Operand {
    fileprivate static let targets: Operand = .oneOrMore("ADDRESS|FINGERPRINT|URL", help: "Whose certificate to find")
    fileprivate static let keys: Operand = .many("KEY", kind: .key, help: "The keys to refresh; all if none")
}

extension Option {
    fileprivate static let acceptChange: Option = .flag(
        "accept-change", help: "Take a new key for an address that has one, and use it from now on")
    fileprivate static let via: Option = .value(
        "via", "SOURCE", kind: .cases(of: SourceKind.self), help: "Ask only pinned logs, WKD or the keyserver")
    static let keyserver: Option = .value("keyserver", "URL", help: "Use this keyserver, not the configured one")
}

extension Arguments {
    func keyserver() throws -> KeyserverURL? {
        try value(.keyserver, expected: KeyserverURL.expected, as: KeyserverURL.init)
    }
}

extension [any KeySource] {
    fileprivate func noteNewerKeys() { for case let log as PinnedLog in self { log.noteNewerKey() } }
}

extension RefreshResult {
    fileprivate func printSummary() {
        let problem: String = key.certificate.problem(at: .now).map { " (\($0))" } ?? ""
        let width: Int = Outcome.allCases.map(\.rawValue.count).max() ?? 0
        Console.error.note("\(outcome.rawValue.padded(to: width))  \(key.fingerprint)  \(key.name)\(problem)")
        for error in errors + withdrawals { Console.warning("\(error)") }
        key.certificate.warnOfUncheckedRevocations()
        for (address, other) in conflictingKeys.prefix(Console.mostListed) {
            Console.warning("another key is published for \(address): \(other). See 'cypher fetch \(address)'.")
        }
    }

    fileprivate var json: JSON {
        [
            "fingerprint": .string(key.fingerprint.description), "outcome": .string(outcome.rawValue),
            "status": .string(KeyStatus(key.certificate.problem(at: .now)).rawValue),
            "problems": .array(errors.map { .string("\($0)") }),
            "withdrawn": .bool(!withdrawals.isEmpty),
            "otherKeys": .array(conflictingKeys.map { .string($0.key.description) }),
        ]
    }
}

private func fetchKey(for target: LookupTarget, from sources: [any KeySource], _ context: Context) throws
    -> ImportReport
{
    let (source, report) = try context.keyring().fetch(
        target, from: sources, acceptingChange: context.arguments.has(.acceptChange)
    ) { source, error in
        if let error {
            Console.warning("\(error)")
        } else {
            Console.note("\(source.name) has no key for \(target)")
        }
    }
    Console.error.note("Found in \(source).")
    return report
}

/// Returns the sources in which the options and the settings say to look for keys.
private func keySources(_ arguments: Arguments, _ context: Context) throws -> [any KeySource] {
    let kind: SourceKind? = try arguments.choice(.via)
    let keyserver: KeyserverURL? = try arguments.keyserver()
    if let kind, kind != .keyserver, keyserver != nil {
        throw arguments.error(.incompatibleOptions(["\(Option.via.spelling) \(kind)", Option.keyserver.spelling]))
    }
    let sources: [any KeySource] = try context.keyring().sources(kind, keyserver: keyserver, http: context.http())
    guard sources.isEmpty else { return sources }
    throw kind == .log
        ? Failure.noPinnedLog
        : Failure(.missingArgument, "no keyserver is configured", hint: DiscoveryError.nameKeyserver)
}
