import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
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
        options: .sources + [.json],
        section: Section.finding,
        needsNetwork: true
    ) { arguments, context in
        let sources: [any KeySource] = try context.keySources()
        let keyring: Keyring = try context.keyring()
        let named: [String] = arguments.values(.keys)
        let keys: [StoredKey] = try named.isEmpty ? keyring.allKeys() : named.map(keyring.listedKey)
        if keys.isEmpty { Console.note("there is no key to refresh") }
        // In an order that tells a server nothing, such as which keys are the user's own.
        let results: [RefreshResult] = try keys.shuffled().map { key in
            let result: RefreshResult = try keyring.refresh(key, from: sources)
            result.tell()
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
    fileprivate static let keys: Operand = .many("KEY", kind: .key, help: "The keys to refresh; all if none")
}

extension RefreshResult {
    fileprivate func tell() {
        let problem: String = key.certificate.problem(at: .now).map { " (\($0))" } ?? ""
        let width: Int = Outcome.allCases.map(\.rawValue.count).max() ?? 0
        let label: String = outcome.rawValue.padded(to: width)
        Console.error.note("\(label)  \(key.fingerprint)  \(key.name)\(problem)")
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
