import Foundation
import TestSupport
import Testing

/// A fresh swtpm on a socket in a folder of its own. It locks out after three wrong authorizations.
private struct SoftwareTPM {
    private let host: User
    private let process: Running

    var tcti: String { "swtpm:path=" + host.folder["tpm"] }

    init() throws {
        host = try User()
        let socket = "type=unixio,path=" + host.folder["tpm"]
        process = try Running(
            [
                "swtpm", "socket", "--tpm2", "--tpmstate", "dir=" + host.folder.path, "--flags", "startup-clear",
                "--server", socket, "--ctrl", socket + ".ctrl",
            ], as: host, input: [])
        for _ in 0..<1000 where !(host.has("tpm") && host.has("tpm.ctrl")) { usleep(10_000) }
        try #require(host.has("tpm"), "swtpm did not start")
    }
}

@Suite final class TPMTests {
    private let tpm: SoftwareTPM
    private var ann: Owner
    /// The same user, where nothing answers.
    private let withoutTPM: User

    init() throws {
        tpm = try SoftwareTPM()
        ann = try Owner()
        withoutTPM = ann.user
        ann.user = ann.user.with(["CYPHER_TPM_TCTI": tpm.tcti])
        try ann.user.run("store", "enclave", "tpm")
    }

    @Test func theStoreNeedsItsOwnTPMUntilItMovesBack() throws {
        #expect(try ann.status().enclave == "tpm")
        try ann.expectLetterOpens()
        try withoutTPM.attempt("list").expectRefusal(67, "no TPM")
        let other = try SoftwareTPM()
        try ann.user.with(["CYPHER_TPM_TCTI": other.tcti]).attempt("decrypt", input: ann.letter)
            .expectRefusal(67, "another TPM")
        extendLifetime(other)

        try ann.user.run("store", "enclave", "software")
        let before = try ann.user.folder.read("home/store/store.db")
        try withoutTPM.attempt("store", "enclave", "tpm").expectRefusal(67, "no TPM")
        #expect(try ann.user.folder.read("home/store/store.db") == before)
        try ann.expectLetterOpens(as: withoutTPM)
    }

    @Test func eachWrongPassphraseCostsOneTryOfThree() throws {
        let second = try ann.user.run("keygen", "Bea").line
        let letter = try ann.user.run("encrypt", "-r", ann.key, "-r", second).output
        let guesser = ann.user.with(["CYPHER_PASSPHRASE_FILE": "other"])
        try guesser.attempt("decrypt", input: letter).expectRefusal(67, "passphrase is wrong")
        try guesser.attempt("store", "check").expectRefusal(67, "passphrase is wrong")
        try ann.expectLetterOpens()
        try guesser.attempt("sign").expectRefusal(67, "passphrase is wrong")
        try ann.user.attempt("decrypt", input: letter).expectRefusal(67, "lockout")
        try ann.user.run("encrypt", "-r", ann.key)
        #expect(try ann.recover().succeeded().errors.contains("lockout"))
        try ann.expectLetterOpens("--passphrase-file", "other")
    }

    @Test func aRecoveryLeavesTheTPMOnlyIfItMustAndSaysSo() throws {
        let other = try SoftwareTPM()
        ann.user = ann.user.with(["CYPHER_TPM_TCTI": other.tcti])
        try ann.recover().succeeded()
        #expect(try ann.status().enclave == "tpm")
        extendLifetime(other)

        ann.user = withoutTPM
        try ann.recover("--enclave", "tpm").expectRefusal(67, "no TPM")
        #expect(try ann.recover().succeeded().errors.contains("warning: the store goes into the software enclave"))
        try ann.expectLetterOpens("--passphrase-file", "other")
    }

    @Test func commandsShareATPMThatHasNoResourceManager() throws {
        let line = "cypher encrypt -r Ann | cypher decrypt"
        #expect(try ann.user.shell("\(line) | \(line)", input: "hi".bytes).succeeded().text == "hi")
    }

    @Test func oneHelperServesAResealAndIsToldNothingButThroughItsPipe() throws {
        let script = "#!/bin/sh\necho \"started:$*\" >> starts\nexec '\(User.programs)/cypher-tpm'\n"
        try ann.user.shell("mkdir -p bin libexec/cypher && cp '\(User.programs)/cypher' bin").succeeded()
        try ann.user.shell("bin/cypher list").expectRefusal(1, "cypher-tpm is neither")
        try ann.user.file("libexec/cypher/cypher-tpm", script)
        try ann.user.shell("chmod +x libexec/cypher/* && bin/cypher store mode high --yes").succeeded()
        #expect(try ann.user.folder.read("starts").text == "started:\n")
        try ann.user.run("store", "check")

        try ann.user.file("libexec/cypher/cypher-tpm", "#!/bin/sh\necho nonsense\n")
        try ann.user.shell("bin/cypher list").expectRefusal(1, "TPM cannot be used")
    }
}
