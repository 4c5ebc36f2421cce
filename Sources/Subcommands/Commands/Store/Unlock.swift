import CommandSupport
import Keyring
import Platform
import Primitives
import Sealing
import Terminal

extension Command<Context> {
    static let unlock: Self = Command(
        name: "unlock",
        summary: "Do without the passphrase for a while",
        details: """
            The kernel keeps a key that is derived for this one store, and forgets it when the time is up. Until \
            then, every program that runs as you can use your secret keys. Changing how the store is protected still \
            takes the passphrase.
            """,
        examples: [Example("For an hour", "cypher unlock --for 1h")],
        options: [.duration],
        section: Section.store
    ) { arguments, context in
        let seconds: Int =
            try arguments.value(.duration, expected: "a duration such as 15m") {
                Quantity.seconds($0).flatMap { $0 > 0 ? $0 : nil }
            } ?? 15 * 60
        let keyring: Keyring = try context.keyring()
        let (store, mode) = try keyring.session.protectedStore()
        guard mode != .device else { return Console.error.note("The store has no passphrase, so it is never locked.") }
        guard mode != .high else { throw SealingError.neverCached }
        try store.unlock(for: seconds, with: keyring.session.authenticateAnew(to: "unlock it"))
        Console.error.note("Unlocked for \(arguments.value(.duration) ?? "15m"). 'cypher lock' ends that sooner.")
    }

    static let lock: Self = Command(
        name: "lock",
        summary: "End what 'cypher unlock' began",
        examples: [Example("Before you leave the desk", "cypher lock")],
        section: Section.store
    ) { _, context in
        do {
            let wasUnlocked: Bool = try UnlockCache(of: context.home())?.drop() ?? false
            Console.error.note(wasUnlocked ? "The store is locked." : "The store was not unlocked.")
        } catch let error as KernelKey.Unavailable {
            Console.note("there is nothing to lock, as \(error)")
        }
    }
}

extension Option {
    fileprivate static let duration: Option = .value("for", "DURATION", help: "How long, such as 90s or 2h (15m)")
}
