import TestSupport
import Testing

@Suite struct SOPKeyTests {
    @Test func itAnswersToItsOwnName() throws {
        let sop = try SOPShell()
        let version = try sop.run("ln -s \"$(command -v cypher)\" cypher-sop; ./cypher-sop version")
        #expect(try version == sop.run("cypher --version") && version == sop.run("sop version --backend"))
        #expect(try sop.run("sop version --extended").hasPrefix(version))
        #expect(
            try sop.run("sop version --sop-spec; sop version --sopv") == "draft-dkg-openpgp-stateless-cli-16\n1.2\n")
        #expect(try sop.run("sop list-profiles encrypt | cut -d: -f1") == "universal\nadvanced\n")
        try sop.refuses("./cypher-sop keygen", 69)
    }

    @Test func aPasswordIsSetChangedAndRemoved() throws {
        let sop = try SOPShell()
        try sop.run("sop change-key-password --new-key-password password < ann.key > locked")
        try sop.run("sop extract-cert < locked | cmp - ann.cert; sop encrypt ann.cert < text > message")
        for line in ["sign locked", "decrypt locked < message", "revoke-key < locked", "change-key-password < locked"] {
            try sop.refuses("sop \(line)", 67)
        }
        try sop.refuses("sop encrypt --with-password password --sign-with locked", 67)
        #expect(try sop.run("sop decrypt --with-key-password password locked < message") == SOPShell.text)
        try sop.run(
            "sop change-key-password --old-key-password text --old-key-password password < locked | cmp - ann.key")
    }

    @Test func aRevokedKeyIsOfNoMoreUse() throws {
        let sop = try SOPShell()
        try sop.run("sop revoke-key < ann.key > revoked; sop merge-certs revoked bob.cert < ann.cert | cmp - revoked")
        try sop.refuses("sop encrypt revoked", 17)
        try sop.refuses("sop update-key --merge-certs revoked < ann.key", 103)
        try sop.run("cat $FIXTURES/gnupg-ed25519/bob.revocation | sop armor > loose")
        try sop.refuses("sop merge-certs loose < $FIXTURES/gnupg-ed25519/bob.cert > merged; sop encrypt merged", 17)
    }

    @Test func aKeyWithoutItsSecretPrimaryKeyNeitherSignsNorCertifies() throws {
        let sop = try SOPShell()
        // The primary key takes 53 bytes as a public packet, and 90 as a secret one.
        try sop.run(
            """
            { sop dearmor < ann.cert > public; head -c 53 public; sop dearmor < ann.key | tail -c +91; } > partial
            sop encrypt ann.cert < text | sop decrypt partial
            """)
        try sop.refuses("sop sign partial", 79)
        try sop.refuses("sop certify-userid --userid 'bob <bob@example.org>' partial < bob.cert", 109)
    }

    @Test func anUpdateAddsAnEncryptionKeyUnderTheSamePassword() throws {
        let sop = try SOPShell()
        try sop.run("sop generate-key --signing-only --with-key-password password > old; sop extract-cert < old > cert")
        try sop.refuses("sop encrypt cert", 17)
        try sop.run("sop update-key --signing-only --no-added-capabilities --revoke-deprecated-keys < old | cmp - old")
        try sop.refuses("sop update-key < old", 67)
        try sop.run(
            "sop update-key --with-key-password password < old > new; sop encrypt <(sop extract-cert < new) < text > m")
        try sop.refuses("sop decrypt new < m", 67)
        #expect(try sop.run("sop decrypt --with-key-password password new < m") == SOPShell.text)
    }

    @Test(arguments: ["default", "security"])
    func aUserIDIsValidOnlyByItsAuthority(profile: String) throws {
        let sop = try SOPShell(profile: profile)
        let bob = "'bob <bob@example.org>'"
        try sop.refuses("sop validate-userid \(bob) ann.cert < bob.cert", 107)
        try sop.run("sop certify-userid --userid \(bob) ann.key < bob.cert > certified")
        try sop.run("sop validate-userid \(bob) ann.cert < certified; sop validate-userid \(bob) bob.cert < bob.cert")
        try sop.run("sop validate-userid --addr-spec-only bob@example.org ann.cert < certified")
        try sop.run("sop update-key --merge-certs certified < bob.key | sop extract-cert | cmp - certified")
        try sop.refuses("sop validate-userid bob@example.org ann.cert < certified", 107)
        try sop.refuses("sop validate-userid --validate-at 2020-01-01 \(bob) ann.cert < certified", 107)
        try sop.refuses("cat certified ann.cert | sop validate-userid \(bob) ann.cert", 107)
        try sop.refuses("sop validate-userid \(bob) <(sop revoke-key < ann.key) < certified", 107)

        try sop.refuses("sop certify-userid --userid Robert ann.key < bob.cert", 107)
        for name in ["ann", "bob"] {
            try sop.run("sop certify-userid --no-require-self-sig --userid Robert \(name).key < bob.cert > named")
            try sop.run("sop merge-certs named < bob.cert | sop validate-userid Robert \(name).cert")
        }
    }
}
