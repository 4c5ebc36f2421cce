import CommandSupport
import Keyring
import Primitives
import Sealing
import Terminal

extension Command<Context> {
    static let storeRecoveryCode: Self = Command(
        name: "recovery-code",
        summary: "Make a new recovery code, and end the old one",
        details: "With a copy of the store, the code opens everything on any machine. Keep the two apart.",
        examples: [Example("Show a new code on the terminal", "cypher store recovery-code")],
        options: [.recoveryCodeOut]
    ) { arguments, context in
        let keyring: Keyring = try context.keyring()
        let mode: Mode = try keyring.session.protectedStore().mode
        guard mode != .high else {
            throw Failure(
                .incompatibleOptions, "a store in high mode has no recovery code",
                hint: "Keep a backup, or run 'cypher store mode standard'.")
        }
        guard let outlet = try RecoveryCodeOutlet(arguments) else {
            throw Failure(
                .missingArgument, "there is no terminal on which to show a recovery code",
                hint: "Pass --recovery-code-out PATH.")
        }
        let code: SecretBytes? = try keyring.session.reseal(
            as: .samePassphrase(mode, newRecoveryCode: true), to: "make a new recovery code")
        do {
            try code.map(outlet.deliver)
        } catch {
            throw Failure(.other, "the new recovery code is lost: \(error)", hint: "The old one has ended. Try again.")
        }
        Console.error.note("Any earlier recovery code no longer opens the store.")
    }
}
