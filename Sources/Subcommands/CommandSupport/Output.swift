import OpenPGP
import Platform
import Primitives

/// Where a command's data goes. A file appears only at `commit`; a terminal gets only text that is safe to show.
package final class Output {
    package let name: String
    package let sink: any Sink
    package let identity: FileIdentity?
    package let isTerminal: Bool
    /// Whether it is a device such as `/dev/null`, which keeps nothing.
    package let discards: Bool
    fileprivate let file: OutputFile?

    /// Nil is standard output.
    package init(path: String?, replacing: Bool, isPrivate: Bool) throws {
        let file: OutputFile? = try path.map { try OutputFile(path: $0, replacing: replacing, isPrivate: isPrivate) }
        let plain: any Sink = file ?? FileSink(.standardOutput)
        self.file = file
        name = path ?? File.standardOutput.name
        identity = file == nil ? File.standardOutput.identity : file?.identity
        isTerminal = file?.isTerminal ?? File.standardOutput.isTerminal
        discards = !isTerminal && (file?.isCharacterDevice ?? File.standardOutput.isCharacterDevice)
        sink = isTerminal ? TerminalText(plain) : plain
    }

    /// Call it once the sink is finished. A copy of something irreplaceable is made `durably`.
    package func commit(durably: Bool = false) throws {
        try file?.commit(durably: durably)
    }
}

/// The output for the data of a decrypted or verified message. It has no `commit`: only the operation that has checked
/// the message can complete it.
package final class CheckedOutput: PlaintextOutput {
    private let output: Output

    package init(_ output: Output) { self.output = output }

    package var isProvisional: Bool { output.file?.isAtomic ?? false }

    package func write(_ block: Block) throws { try output.sink.write(block) }

    package func release(after _: PassedChecks) throws {
        try output.sink.finish()
        try output.commit()
    }
}

/// An output for OpenPGP data, in armor or binary.
package struct OpenPGPOutput {
    package let destination: Output
    package let isArmored: Bool

    package init(_ destination: Output, isArmored: Bool) throws {
        guard isArmored || !destination.isTerminal else {
            throw Failure(
                .incompatibleOptions, "binary output is not written to a terminal",
                hint: "Write it to a file with -o FILE, or leave --binary out.")
        }
        self.destination = destination
        self.isArmored = isArmored
    }

    /// Writes keys or revocations that belong to `certificates`, and nothing else.
    package func write(_ packets: [Packet], as label: ArmorLabel = .publicKey, of certificates: [Certificate]) throws {
        let checksum: Bool = certificates.contains(where: \.needsChecksum)
        let sink: any Sink = isArmored ? ArmorWriter(label, checksum: checksum, to: destination.sink) : destination.sink
        try sink.write(packets.encoded)
        try sink.finish()
    }

    package func commit(durably: Bool = false) throws { try destination.commit(durably: durably) }
}
