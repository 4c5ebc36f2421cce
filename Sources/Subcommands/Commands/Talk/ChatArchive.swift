import CommandSupport
import Keyring
import Messaging
import Platform
import Primitives
import Sealing
import Vault

/// Puts a chat's lines into the vault, as the items of a `KeptChat`.
/// Lines that come together and expire together share an item, since each item costs a write to the disk.
package final class ChatArchive {
    private let context: Context
    private let name: String = KeptChat.newName(at: .now)
    private var vault: Vault?
    private var pending: [(lines: [Block], expires: Time)] = []
    private var count: Int = 0

    /// The store is not touched until `open`.
    init(_ context: Context) { self.context = context }

    /// Gets the passphrase, or sets the store up. Once the chat has the terminal, nothing can be asked.
    package func open(asking: Bool) throws {
        guard vault == nil else { return }
        let session = try context.session()
        let store: ProtectedStore? = try session.store()
        try context.passphrases.checkOptions(against: store)
        if !asking {
            guard let store, store.mode != nil else {
                throw Failure(.locked, "there is no vault yet: start a chat with --keep to set one up")
            }
            guard context.passphrases.isAvailable(for: store, asking: false) else {
                throw Failure(.locked, "the vault is locked: run 'cypher unlock' elsewhere, or start with --keep")
            }
        }
        try session.setUpIfNew()
        _ = try session.authenticate(to: "keep the chat in the vault")
        vault = try Vault.purged(in: session)
    }

    package func add(_ text: Block, from name: Name, expires: Time) {
        if pending.last?.expires != expires { pending.append(([], expires)) }
        // A line feed from the other side could pose as the start of a line of this side's.
        let oneLine: [Block] = text.split(separator: 0x0A, omittingEmptySubsequences: false).flatMap {
            [text.prefix($0.endIndex).dropFirst($0.startIndex), Block(Array("\\n".utf8))]
        }
        pending[pending.count - 1].lines += [Block(Array("\(name): ".utf8))] + oneLine.dropLast() + [[0x0A]]
    }

    /// Writes what has been added.
    package func flush() throws {
        defer { pending = [] }
        for (lines, expires) in pending {
            count += 1
            try vault?.put(
                KeptChat.itemName(count, in: name), from: MemorySource(lines.joinedBlock), created: .now,
                expires: expires)
        }
    }
}
