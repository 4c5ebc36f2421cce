import Keyring
import Platform
import Terminal

extension Command<Context> {
    static let selftest: Self = Command(
        name: "selftest",
        summary: "Check that the cryptography works on this machine",
        details: """
            Compares each algorithm of the two profiles and of the sealing with a known answer, and then makes a round \
            trip through each. It works in a temporary folder, and does not touch your store.
            """,
        examples: [Example("After installing, or updating a library", "cypher selftest")],
        options: [.json],
        section: Section.learning
    ) { arguments, _ in
        let results: [(test: SelfTest, problem: String?)] = try ScratchFolder.with { folder in
            folder.use { SelfTest.all(in: folder.path).map { ($0, $0.problem()) } }
        }
        if arguments.has(.json) {
            let entries: [JSON] = results.map { test, problem in
                ["name": .string(test.name), "passed": .bool(problem == nil), "problem": JSON(problem)]
            }
            try Console.output.line(JSON.array(entries).text)
        } else {
            let style: Style = Console.output.style
            try Console.output.lines(
                results.map { test, problem in
                    problem.map { "\(style.red("FAILED"))  \(test.name): \($0.escapedForDisplay)" }
                        ?? "\(style.green("ok"))      \(test.name)"
                })
        }
        let failed: Int = results.count { $0.problem != nil }
        guard failed == 0 else {
            throw Failure(
                .other, "\(failed) of \(results.count) tests failed", hint: "Do not trust this build with keys.")
        }
    }
}
