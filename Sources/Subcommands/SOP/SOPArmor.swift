import OpenPGP
import Primitives
import Terminal

extension SOP {
    /// 5.5.1.
    static let armor: Command<Void> = command(
        "armor", "Turn OpenPGP data into text", usage: "< ann.pgp", options: [.label]
    ) { arguments, call in
        let labels: [String?: ArmorLabel] = [
            "sig": .signature, "key": .privateKey, "cert": .publicKey, "message": .message,
        ]
        let packets = try PacketSequence(reading: call.intake(), .system)
        let sink: any Sink = ArmorWriter(
            labels[arguments.value(.label)] ?? packets.label, checksum: packets.needsChecksum,
            to: try call.output().sink)
        try packets.bytes().copy(to: sink)
        try sink.finish()
    }

    /// 5.5.2.
    static let dearmor: Command<Void> = command(
        "dearmor", "Turn OpenPGP data into binary", usage: "< ann.cert > ann.pgp"
    ) { _, call in
        let sink: any Sink = try call.output().sink
        try PacketSequence(reading: call.intake(), .system).bytes().copy(to: sink)
        try sink.finish()
    }
}

extension Option {
    fileprivate static let label: Option = .value(
        "label", "LABEL", kind: .choice(["auto", "sig", "key", "cert", "message"]),
        help: "Deprecated: what to call the data, which is otherwise told from its packets")
}
