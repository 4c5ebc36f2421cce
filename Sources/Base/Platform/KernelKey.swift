import CLinux
import Glibc
import Primitives

/// A secret that the kernel holds for this user's processes, until its time is up. It is never swapped out.
package struct KernelKey: Sendable {
    /// The kernel has no keyring, or this process may not use it.
    package struct Unavailable: Error, CustomStringConvertible {
        let cause: SystemError

        package var description: String { "the kernel keyring is unavailable here: \(cause)" }
    }

    /// The process that adds a key has all rights. The user's others may view, read and search it, but not prolong it.
    private static let permissions: Int = 0x3F0B_0000
    private static let userKeyring: Int = Int(KEY_SPEC_USER_KEYRING)

    private let name: String

    package init(named name: String) { self.name = name }

    /// Replaces any key of this name. `seconds` must be positive, since zero means for ever to the kernel.
    package func store(_ secret: SecretBytes, for seconds: Int) throws(Unavailable) {
        precondition(seconds > 0)
        try remove()
        // Only a key that this process possesses can be given a timeout, so it reaches the user's keyring last.
        let key: Int = try call("add a key") {
            secret.withPointer { cypher_add_key(name, $0.start, $0.count, Int(KEY_SPEC_PROCESS_KEYRING)) }
        }
        try call("time a key") { cypher_keyctl(KEYCTL_SET_TIMEOUT, key, min(seconds, Int(Int32.max))) }
        try call("share a key") { cypher_keyctl(KEYCTL_SETPERM, key, Self.permissions) }
        try call("share a key") { cypher_keyctl(KEYCTL_LINK, key, Self.userKeyring) }
    }

    /// Returns the secret, or nil unless the key exists and has `count` bytes.
    package func read(count: Int) throws(Unavailable) -> SecretBytes? {
        guard let key = try find() else { return nil }
        var length = 0
        let secret = SecretBytes(count: count) { length = cypher_read_key(key, $0.start, $0.count) }
        return length == count ? secret : nil
    }

    /// Returns whether the key existed.
    @discardableResult
    package func remove() throws(Unavailable) -> Bool {
        guard let key = try find() else { return false }
        return try unlessGone("drop a key") { cypher_keyctl(KEYCTL_INVALIDATE, key, 0) } != nil
    }

    private func find() throws(Unavailable) -> Int? {
        try unlessGone("look for a key") { cypher_find_key(Self.userKeyring, name) }
    }

    private func unlessGone(_ action: String, _ body: () -> Int) throws(Unavailable) -> Int? {
        do {
            return try call(action, body)
        } catch  where [ENOKEY, EKEYEXPIRED, EKEYREVOKED].contains(error.cause.code) {
            return nil
        }
    }

    @discardableResult
    private func call(_ action: String, _ body: () -> Int) throws(Unavailable) -> Int {
        do {
            return try systemCall(action, body)
        } catch {
            throw Unavailable(cause: error)
        }
    }
}
