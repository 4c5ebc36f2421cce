import CommandSupport
import OpenPGP
import Primitives

/// An output that is opened only once the input has turned out to have data for it. A detached signature or a key has
/// none, and the name that its output would get is often taken by the signed file.
final class LateOutput: PlaintextOutput {
    private let open: () throws -> any PlaintextOutput
    private var opened: (any PlaintextOutput)?

    init(_ open: @escaping () throws -> any PlaintextOutput) { self.open = open }

    var isProvisional: Bool { false }

    func write(_ block: Block) throws { try output().write(block) }
    func release(after checks: PassedChecks) throws { try output().release(after: checks) }

    private func output() throws -> any PlaintextOutput {
        let output: any PlaintextOutput = try opened ?? open()
        opened = output
        return output
    }
}

/// Refuses the data of a signed message unless it is that of the file beside it.
///
/// Whoever checks `x.sig` means to check `x`. Were `x.sig` any message that the signer has ever signed, its good
/// signature would seem to vouch for `x`.
final class ComparedOutput: PlaintextOutput {
    private let next: (any PlaintextOutput)?
    private let file: (any Source)?
    private let hash: Hash

    /// Without a `file`, the data is only passed on.
    init(_ next: (any PlaintextOutput)?, with file: (any Source)?) throws {
        self.next = next
        self.file = file
        hash = try Hash(.sha256)
    }

    var isProvisional: Bool { next?.isProvisional ?? true }

    func write(_ block: Block) throws {
        if file != nil { hash.update(block) }
        try next?.write(block)
    }

    func release(after checks: PassedChecks) throws {
        guard try isSameAsFile() else {
            throw Failure(
                .badData, "not a detached signature: this message signs other data than the file beside it",
                hint: "To check the message alone, give it on standard input.")
        }
        try next?.release(after: checks)
    }

    /// Signing in the clear adds a line end to a text that lacks one.
    private func isSameAsFile() throws -> Bool {
        guard let file else { return true }
        let expected = try Hash(.sha256)
        while let block = try file.next() { expected.update(block) }
        let withLineEnd: [UInt8] = try Hash(continuing: expected).update([UInt8(ascii: "\n")]).digest()
        return [expected.digest(), withLineEnd].contains(hash.digest())
    }
}
