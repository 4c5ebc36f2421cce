import Primitives
import TestSupport
import Testing

@testable import OpenPGP

struct PasswordTests {
    static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]
    static let utf16: [UInt8] = [0xFF, 0xFE] + "grün\r\n".utf16.flatMap { [UInt8($0), 0] }
    static let files: [[UInt8]] = [
        "grün".bytes, "grün\n".bytes, "grün \r\n".bytes, "grün\u{A0}\n".bytes, "grün\nmore\n".bytes, utf16,
        byteOrderMark + "grün\u{3000}\r\n".bytes, [0x67, 0xFC, 0x0A], [], [0x0A],
    ]

    /// Counts the runs of Argon2, each of which asks for the available memory once.
    func counting(_ runs: Locked<Int>) -> Resources {
        Resources(
            threads: SingleThread(), clock: TestClock(day(10)), makeSpool: { MemorySink() },
            availableMemory: {
                runs.withLock { $0 += 1 }
                return 1 << 30
            })
    }

    @Test(arguments: ["grün\n".bytes, "grün\r".bytes, byteOrderMark + "grün\r\n".bytes, utf16], [false, true])
    func whatAnEditorAddsIsNoPartOfThePassword(file: [UInt8], trims: Bool) {
        #expect(Password(file: SecretBytes(file), trimmingWhitespace: trims).secret.array == "grün".bytes)
    }

    @Test(arguments: files) func aFileOpensWhatItProtectsInAnyFrontEnd(file: [UInt8]) {
        let both = [false, true].map { Password(file: SecretBytes(file), trimmingWhitespace: $0) }
        for password in both {
            let candidates = password.candidates.map(\.array)
            #expect(Set(candidates).count == candidates.count)
            #expect(
                Set(candidates).isSuperset(
                    of: both.map(\.secret.array) + [file, SecretBytes(file).withoutTrailingWhitespace.array]))
        }
    }

    @Test func triesWhatOtherProgramsMakeOfAFileAndNothingElse() {
        func candidates(_ file: [UInt8]) -> [[UInt8]] { Password(file: SecretBytes(file)).candidates.map(\.array) }
        #expect(candidates("pw".bytes) == ["pw".bytes])
        #expect(candidates("pw\n".bytes) == ["pw".bytes, "pw\n".bytes])
        #expect(candidates("a\nb\n".bytes) == ["a\nb".bytes, "a".bytes, "a\nb\n".bytes])
        #expect(candidates("ü\n".bytes) == ["ü".bytes, [0xFC], "ü\n".bytes, [0xFC, 0x0A]])
        #expect(candidates([0xFC]) == [[0xFC], "ü".bytes])
    }

    @Test func eachFrontEndTriesItsOwnReadingFirst() {
        let file = SecretBytes(Self.byteOrderMark + "pw \r\n".bytes)
        #expect(Password(file: file).candidates.first?.array == "pw ".bytes)
        #expect(
            Password(file: file, trimmingWhitespace: true).candidates.first?.array == Self.byteOrderMark + "pw".bytes)
    }

    @Test func aWrongPasswordForAMessageIsDerivedOnceInEachForm() throws {
        let message = try Encrypter(password: "pw", preferences: .version2, cost: .cheapArgon2).encrypt([1])
        let runs = Locked(0)
        var keys = DecryptionKeys()
        keys.passwords = ["ü\n", "ü"].map { Password(file: $0.secret) }
        #expect(Reading(message, with: keys, resources: counting(runs)).error == .wrongMessagePassword)
        #expect(runs.withLock { $0 } == 4)
    }

    @Test func aKeyAndItsSubkeyShareEachDerivation() throws {
        let ann = try Person(.advanced)
        let secrets = [ann.primary, ann.subkey]
        let packets = try ParsedCertificate(
            ann.certificate.secretPackets(secrets, password: "pw".secret, cost: .cheapArgon2, .inline)
        ).secrets
        let runs = Locked(0)
        let passwords = KeyPasswords(["wrong", "pw\n"].map { Password(file: $0.secret) }, counting(runs))
        #expect(try packets.map { try passwords.unlock($0).key.fields } == secrets.map(\.fields))
        #expect(runs.withLock { $0 } == 2)
        #expect(throws: OpenPGPError.lockedKey(ann.fingerprint)) {
            try KeyPasswords([Password(typed: "wrong".secret)], .inline).unlock(packets[0])
        }
    }
}
