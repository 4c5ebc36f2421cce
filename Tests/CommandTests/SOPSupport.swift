import Foundation
import TestSupport
import Testing

/// A folder with `ann.key`, `bob.key`, their `.cert` files, `text` and `password`, in which `sop` is `cypher sop`.
struct SOPShell {
    static let text = "hello\n- world\n"
    private static let fixtures = URL(fileURLWithPath: #filePath + "/../../../Fixtures").standardized.path

    let user: User

    init(profile: String = "default") throws {
        user = try User().with(["FIXTURES": Self.fixtures])
        try user.file("text", Self.text)
        try user.file("password", "grüne Tür\n")
        try run(
            """
            for name in ann bob; do
                sop generate-key --profile \(profile) "$name <$name@example.org>" > $name.key
                sop extract-cert < $name.key > $name.cert
            done
            """)
    }

    func attempt(_ script: String) throws -> Outcome {
        try user.shell("set -e; sop() { cypher sop \"$@\"; }\n" + script)
    }

    /// The output of a script that must succeed in silence, and leave no store.
    @discardableResult
    func run(_ script: String, at place: SourceLocation = #_sourceLocation) throws -> String {
        let outcome = try attempt(script).succeeded(at: place)
        #expect(outcome.errors == "" && !user.has("home"), sourceLocation: place)
        return outcome.text
    }

    func refuses(_ script: String, _ status: Int32, at place: SourceLocation = #_sourceLocation) throws {
        try attempt(script).expectRefusal(status, at: place)
    }
}
