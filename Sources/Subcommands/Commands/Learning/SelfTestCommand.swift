import CommandSupport
import Keyring
import Platform
import Profiles
import SelfTest
import Terminal

extension Command<Context> {
    static let selftest: Self = Command(
        name: "selftest",
        summary: "Check that the cryptography works on this machine",
        details: """
            Compares each algorithm of the profiles and of the sealing with a known answer, and then makes a round \
            trip through each. It works in a temporary folder, and does not touch your store. It also names the \
            version of each library.
            """,
        examples: [Example("After installing, or updating a library", "cypher selftest")],
        options: [.json],
        section: Section.learning
    ) { arguments, _ in
        // SQLite's error for a lack of descriptors would pass for a fault of the build.
        try Headroom.checkDescriptors(5)
        let results: [(test: SelfTest, problem: String?)] = try ScratchFolder.with { folder in
            try folder.use { try SelfTest.all(in: folder.path).map { ($0, try $0.problem()) } }
        }
        // The libraries are listed in the shape of tests that passed, so that every entry reads alike to a script.
        let libraries: [(title: String, name: String, version: String)] = SelfTest.libraries.map {
            ("library: \($0.name) \($0.version)", $0.name, $0.version)
        }
        if arguments.has(.json) {
            let entries: [JSON] = results.map { test, problem in
                ["name": .string(test.name), "passed": .bool(problem == nil), "problem": JSON(problem)]
            }
            let versions: [JSON] = libraries.map { title, name, version in
                [
                    "name": .string(title), "passed": .bool(true), "problem": .null, "library": .string(name),
                    "version": .string(version),
                ]
            }
            try Console.output.json(.array(entries + versions))
        } else {
            let style = Console.output.style
            try Console.output.lines(
                results.map { test, problem in
                    problem.map { "\(style.red("FAILED"))  \(test.name): \($0)" }
                        ?? "\(style.green("ok"))      \(test.name)"
                } + libraries.map { "\(style.green("ok"))      \($0.title)" })
        }
        if let error = Profile.postQuantum.unavailability {
            Console.warning("the post-quantum profiles were not tested: \(error)")
        }
        let failed: Int = results.count { $0.problem != nil }
        guard failed == 0 else {
            throw Failure(
                .other, "\(failed) of \(results.count) tests failed", hint: "Do not trust this build with keys.")
        }
    }
}
