import CommandSupport
import Discovery
import Keyring
import OpenPGP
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
            """,
        examples: [
            Example("Find a key by its address", "cypher fetch bob@example.org"),
            Example("Ask one keyserver", "cypher fetch bob@example.org --via keyserver --keyserver hkps://example.org"),
        ],
        operands: [.target],
        options: [.via, .keyserver, .acceptChange, .json],
        section: Section.finding,
        needsNetwork: true
    ) { arguments, context in
        let target: LookupTarget = try arguments.required(
            .target, expected: "an e-mail address or a whole fingerprint", as: LookupTarget.init)
        let sources: [any KeySource] = try keySources(arguments, context)
        let (source, report) = try context.keyring().fetch(
            target, from: sources, acceptingChange: arguments.has(.acceptChange)
        ) { source, error in
            if let error {
                Console.warning("\(error)")
            } else {
                Console.note("\(source.name) has no key for \(target)")
            }
        }
        Console.error.note("Found in \(source).")
        report.printSummary()
        if arguments.has(.json) { try Console.output.json(report.json) }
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
        // A random order tells a server nothing, such as which keys are the user's own.
        let results: [RefreshResult] = try keys.shuffled().map { key in
            let result: RefreshResult = try keyring.refresh(key, from: sources)
            result.printSummary()
            return result
        }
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
    fileprivate static let target: Operand = .required("ADDRESS|FINGERPRINT", help: "Whose certificate to find")
    fileprivate static let keys: Operand = .many("KEY", kind: .key, help: "The keys to refresh; all if none")
}

extension Option {
    fileprivate static let acceptChange: Option = .flag(
        "accept-change", help: "Take a new key for an address that has one, and use it from now on")
    fileprivate static let via: Option = .value(
        "via", "SOURCE", kind: .cases(of: SourceKind.self), help: "Ask only pinned logs, WKD or the keyserver")
    fileprivate static let keyserver: Option = .value(
        "keyserver", "URL", help: "Use this keyserver, not the configured one")
}

extension RefreshResult {
    fileprivate func printSummary() {
        let problem: String = key.certificate.problem(at: .now).map { " (\($0))" } ?? ""
        let width: Int = Outcome.allCases.map(\.rawValue.count).max() ?? 0
        Console.error.note("\(outcome.rawValue.padded(to: width))  \(key.fingerprint)  \(key.name)\(problem)")
        for error in errors { Console.warning("\(error)") }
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
            "otherKeys": .array(conflictingKeys.map { .string($0.key.description) }),
        ]
    }
}

/// Returns the sources in which the options and the settings say to look for keys.
private func keySources(_ arguments: Arguments, _ context: Context) throws -> [any KeySource] {
    let kind: SourceKind? = try arguments.choice(.via)
    let keyserver: KeyserverURL? = try arguments.value(
        .keyserver, expected: KeyserverURL.expected, as: KeyserverURL.init)
    if let kind, kind != .keyserver, keyserver != nil {
        throw arguments.error(.incompatibleOptions(["\(Option.via.spelling) \(kind)", Option.keyserver.spelling]))
    }
    let sources: [any KeySource] = try context.keyring().sources(kind, keyserver: keyserver, http: context.network.http)
    guard sources.isEmpty else { return sources }
    throw kind == .log
        ? Failure.noPinnedLog
        : Failure(.missingArgument, "no keyserver is configured", hint: DiscoveryError.nameKeyserver)
}
