import Foundation
import TestSupport
import Testing

/// A user whose store has a passphrase, a recovery code in the file `code`, and one key with a letter to it.
struct Owner {
    /// Has the passphrase at hand, and no TPM.
    var user: User
    let key: String
    let letter: [UInt8]

    var withoutPassphrase: User { user.with(["CYPHER_PASSPHRASE_FILE": nil]) }

    init() throws {
        let bare = try User()
        user = bare.with([
            "CYPHER_PASSPHRASE_FILE": try bare.file("passphrase", "herons"),
            "CYPHER_TPM_TCTI": "swtpm:path=" + bare.folder["no-tpm"],
        ])
        try user.file("other", "egrets")
        key = try user.run("keygen", "Ann", "--recovery-code-out", "code").line
        letter = try user.run("encrypt", "-r", key, input: "hi".bytes).output
    }

    func expectLetterOpens(_ words: String..., as other: User? = nil, at place: SourceLocation = #_sourceLocation)
        throws
    {
        let opened = try (other ?? user).attempt(["decrypt"] + words, input: letter).succeeded(at: place)
        #expect(opened.text == "hi", sourceLocation: place)
    }

    struct Status: Decodable {
        let exists, recoveryCode, privacyLock, unlocked: Bool
        let mode, enclave: String?
        let notBackedUp: [String]?
    }

    func status() throws -> Status { try withoutPassphrase.run("store", "status", "--json").json() }

    /// Recovers the store with the passphrase in `other`.
    func recover(_ words: String..., code: String = "code") throws -> Outcome {
        try user.attempt(["store", "recover", "--recovery-code-file", code, "--new-passphrase-file", "other"] + words)
    }
}
