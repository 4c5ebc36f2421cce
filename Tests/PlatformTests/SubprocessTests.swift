import Foundation
import Platform
import TestSupport
import Testing

@Suite struct SubprocessTests {
    @Test func pipesCarryDataBothWays() throws {
        let cat = try Subprocess("cat")
        try cat.input?.write("there and back".bytes)
        let (status, output) = try cat.finish()
        #expect(status == 0 && output.text == "there and back")
    }

    @Test func noShellReadsTheArguments() throws {
        #expect(try Subprocess("printf", ["%s|", "a b", "$HOME;", "*"]).finish().output.text == "a b|$HOME;|*|")
    }

    @Test func variablesAreSetAndRemoved() throws {
        let lines = try Subprocess("env", variables: ["ONE": "a=b", "PATH": nil]).finish().output.text
            .split(separator: "\n")
        #expect(lines.contains("ONE=a=b") && !lines.contains { $0.hasPrefix("PATH=") })
    }

    @Test func theStatusIsThatOfAShell() throws {
        #expect(try Subprocess("sh", ["-c", "exit 7"], input: .nothing).wait() == 7)
        #expect(try Subprocess("sh", ["-c", "kill -KILL $$"]).wait() == 128 + SIGKILL)
        #expect(#expect(throws: SystemError.self) { try Subprocess("/nonexistent/program") }?.isMissingFile == true)
    }

    @Test func theProcessCanBeReplaced() async {
        await #expect(processExitsWith: .exitCode(9)) { try ThisProcess.replace(with: "sh", ["-c", "exit 9"]) }
    }

    @Test func aHelperLiesBesideTheProgramOrInLibexec() throws {
        let folder = try TemporaryFolder()
        func find() throws -> String { try Helper.path(of: "aid", beside: folder["bin/cypher"]) }
        #expect(throws: Helper.Missing.self) { try find() }
        for place in ["libexec/cypher", "bin"] {
            try Path(folder[place]).makePrivateFolder()
            try Path(folder[place + "/aid"]).write([UInt8](), permissions: 0o700)
            #expect(try find() == folder[place + "/aid"])
        }
    }
}
