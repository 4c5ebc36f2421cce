import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let inspect: Self = Command(
        name: "inspect",
        summary: "Say what an OpenPGP file is, for whom and by whom",
        details: "It changes nothing, asks for nothing, and shows neither secret keys nor the text of a message.",
        examples: [
            Example("Look at a key before importing it", "cypher inspect bob.asc"),
            Example("See the structure of a message", "cypher inspect --packets letter.asc"),
        ],
        operands: [.input],
        options: [.packets],
        section: Section.keys
    ) { arguments, context in
        let intake: Intake = try context.files.intake(arguments.value(.input))
        let explainer: Explainer = Explainer(keyring: (try? context.home()).map(Keyring.init(withoutAsking:)))
        var isFirst: Bool = true
        while var section = try intake.next() {
            if !isFirst { try Console.output.line() }
            isFirst = false
            let holdsKeys: Bool = try section.keyContent() != nil
            let (source, textLength) = try section.packets()
            if arguments.has(.packets) {
                if let textLength { try Console.output.line("Cleartext, \(textLength) bytes") }
                try PacketSurvey.walk(source) { try Console.output.lines($0.lines) }
            } else if holdsKeys {
                try explainer.explainKeys(KeyringReader(source))
            } else {
                try explainer.explainMessage(source, cleartextLength: textLength)
            }
        }
    }
}

extension Intake.Section {
    /// Of a cleartext signed message, the packets are its signatures.
    fileprivate func packets() throws -> (any Source, textLength: Int?) {
        switch self {
        case .packets(let source, _): return (source, nil)
        case .cleartext(let reader):
            var length: Int = 0
            while let block = try reader.text.next() { length += block.count }
            return (try reader.signatures(), length)
        }
    }
}

extension Option {
    fileprivate static let packets: Option = .flag("packets", help: "List the packets")
}
