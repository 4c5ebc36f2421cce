import Keyring
import Primitives
import Profiles
import Sealing
import TestSupport
import Testing

struct PrivacyLockTests {
    /// Knows one passphrase, and counts how often it is wanted.
    private final class Counting: PassphraseProvider {
        var passphrase = "herons"
        var asked = 0

        func authenticate(_ store: ProtectedStore, to purpose: String) throws -> Authentication {
            asked += 1
            return try store.authenticate(passphrase: passphrase.secret)
        }

        func chooseProtection() -> Protection {
            var protection = Protection.standard(passphrase: passphrase.secret, newRecoveryCode: false)
            protection.cost = Argon2id(passes: 1, lanes: 1, memoryKiB: 8)
            return protection
        }

        func didSetUp(_ store: ProtectedStore, recoveryCode: SecretBytes?) {}
    }

    @Test func underTheLockEachCommandAsksOnce() throws {
        let (folder, keeper) = (try TemporaryFolder(), Counting())
        func command() -> Keyring { Keyring(StoreSession(home: Home(folder: folder.path), passphrases: keeper)) }
        try command().set(.keyserver, to: "first")
        try command().session.setPrivacyLock(true)
        #expect(try command().session.privacyLock() && keeper.asked == 0)

        let keyring = command()
        #expect(try keyring.setting(.keyserver) == "first")
        try keyring.set(.keyserver, to: "second")
        _ = try keyring.add(NewKey("Ann")) { _ in }
        #expect(keeper.asked == 1)

        keeper.passphrase = "egrets"
        #expect(throws: SealingError.wrongPassphrase) { try command().allKeys() }
        #expect(throws: SealingError.wrongPassphrase) { try command().session.setPrivacyLock(false) }
        keeper.passphrase = "herons"
        try command().session.setPrivacyLock(false)
        keeper.asked = 0
        #expect(try command().setting(.keyserver) == "second" && keeper.asked == 0)
    }

    @Test func theLockNeedsAPassphrase() throws {
        let fixture = try Fixture()
        try fixture.add(NewKey("Ann"))
        #expect(throws: SealingError.noPassphrase) { try fixture.keyring.session.setPrivacyLock(true) }
        #expect(try !fixture.keyring.session.privacyLock())
    }
}
