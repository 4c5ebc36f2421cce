import Foundation
import TestSupport
import Testing

@Suite struct StoreCommandTests {
    let ann: Owner
    var user: User { ann.user }

    init() throws { ann = try Owner() }

    @Test func aReplacedPassphraseOrCodeOpensNothing() throws {
        let change = ["store", "passphrase", "--new-passphrase-file", "other"]
        try user.attempt(change + ["--passphrase-file", "other"]).expectRefusal(67, "wrong")
        try user.attempt("store", "passphrase").expectRefusal(67, "--new-passphrase-file")
        try user.attempt(change).succeeded()
        try user.attempt("decrypt", input: ann.letter).expectRefusal(67)

        let renew = ["store", "recovery-code", "--passphrase-file", "other"]
        try user.attempt(renew).expectRefusal(19, "--recovery-code-out")
        try user.attempt(renew + ["--recovery-code-out", "second"]).succeeded()
        try ann.recover().expectRefusal(67, "recovery code is wrong")
        try ann.recover(code: "second").succeeded()
        try ann.expectLetterOpens("--passphrase-file", "other")
        #expect(try user.folder.entries().count { $0.hasSuffix(".secret") } == 1)
    }

    @Test func theHighModeWantsABackupOrAYes() throws {
        #expect(try ann.status().notBackedUp == [ann.key])
        try user.attempt("store", "mode", "high").expectRefusal(19, "never been backed up", ann.key)
        try user.attempt("store", "mode", "high", "--recovery-code-out", "second").expectRefusal(83)
        try user.run("export", ann.key, "--secret", "--password-file", "other")
        #expect(try ann.status().notBackedUp == [])
        try user.run("store", "mode", "high")
        #expect(try ann.status().mode == "high" && !ann.status().recoveryCode)
        try ann.recover().expectRefusal(67, "no recovery code")
        try user.attempt("store", "recovery-code", "--recovery-code-out", "second").expectRefusal(83)
        try user.attempt("unlock").expectRefusal(83, "every time")

        try user.run("store", "mode", "standard", "--recovery-code-out", "second")
        try ann.expectLetterOpens()
        try ann.recover(code: "second").succeeded()
    }

    @Test func theDeviceModeIsEnteredWithThePassphraseAndLeftWithANewOne() throws {
        try ann.withoutPassphrase.attempt("store", "mode", "device").expectRefusal(67)
        try user.run("store", "mode", "device")
        try ann.expectLetterOpens(as: ann.withoutPassphrase)
        try user.attempt("store", "passphrase").expectRefusal(83, "store mode standard")
        #expect(try user.run("unlock").errors.contains("never locked"))
        try user.attempt("store", "mode", "high", "--yes").expectRefusal(67, "--new-passphrase-file")
        try user.run("store", "mode", "standard", "--new-passphrase-file", "other")
        try ann.withoutPassphrase.attempt("decrypt", input: ann.letter).expectRefusal(67)
        try ann.expectLetterOpens("--passphrase-file", "other")
        #expect(try ann.status().recoveryCode)
    }

    @Test func checkNamesWhatIsHurt() throws {
        #expect(try user.run("store", "check").errors == "The store is sound.\n")
        #expect(try ann.withoutPassphrase.run("store", "check").errors.contains("not opened"))
        let whole = try user.folder.read("home/store/store.db")
        let header = try #require(whole.firstRange(of: "software".bytes))
        try user.folder.put("home/store/store.db", whole.flipped(at: header.lowerBound))
        try user.attempt("store", "check").expectRefusal(41, "the header", "store reset")
    }

    @Test func checkWarnsOfFilesThatOthersCanRead() throws {
        try user.shell("chmod -R a+rX home/device").succeeded()
        #expect(try user.run("store", "check").errors.contains("chmod -R go= \(user.folder["home/device"])"))
    }

    @Test func statusNoticesThatTheWholeFolderHasGone() throws {
        #expect(try user.run("store", "status").errors == "")
        try user.shell("rm -r home/store").succeeded()
        #expect(try user.run("store", "status").errors.contains("has a device secret"))
    }

    @Test(arguments: ["> /dev/full", ">&-"])
    func aFirstKeyThatCannotBeAnnouncedMakesNoStore(redirection: String) throws {
        let bob = try User()
        try bob.shell("cypher keygen Bob --no-passphrase --recovery-code-out code " + redirection).expectRefusal(1)
        #expect(try bob.folder.entries() == [])
    }

    @Test func aResetAsksTwice() throws {
        try user.attempt("store", "reset").expectRefusal(19, "--yes", "never been backed up")
        let terminal = try PseudoTerminal()
        for (word, status) in [("yes", Int32(1)), ("erase", 0)] {
            #expect(try ann.status().exists)
            let reset = try ann.withoutPassphrase.start("store", "reset", on: terminal)
            try terminal.answer("[y/N] ", "y", "to go ahead: ", word)
            #expect(try reset.finish().status == status)
        }
        #expect(try user.folder.entries().filter { $0.hasPrefix("home/") } == ["home/device", "home/store"])
        #expect(try !ann.status().exists)
        try user.attempt("store", "check").expectRefusal(61)
        #expect(try user.run("store", "reset").errors.contains("no store"))
    }

    @Test func aLostDatabaseIsMissedEvenIfItsMarkWasOnceLost() throws {
        try user.shell("rm home/store/store.mark && cypher config set encrypt-to-self on").succeeded()
        try user.shell("rm home/store/store.db").succeeded()
        try user.attempt("list").expectRefusal(41, "missing")
    }

    @Test(arguments: ["rm", "truncate --size 100"])
    func aDamagedStoreCanBeReset(harm: String) throws {
        try user.shell("\(harm) home/store/store.db").succeeded()
        try user.attempt("store", "status").expectRefusal(41)
        try user.run("store", "reset", "--yes")
        try user.run("keygen", "Bob")
        #expect(try user.keys().count == 1)
    }
}
