import Keyring
import OpenPGP
import Platform
import Primitives
import Sealing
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
        options: [.packets, .json],
        section: Section.keys
    ) { arguments, context in
        try arguments.exclusive(.packets, .json)
        let intake: InputReader =
            switch try context.linkOrData(arguments.value(.input) ?? "-") {
            case .link(let link): try ImportLink.contents(of: link)
            case .data(let intake): intake
            }
        intake.passesGuard = true
        let explainer = Explainer(
            keyring: try? Keyring(StoreSession(home: context.home(), passphrases: FixedPassphrase())))
        var objects: [JSON] = []
        var gap: [DisplayText] = []
        func paragraph(_ lines: [DisplayText]) throws {
            try Console.output.lines(gap + lines)
            gap = [""]
        }
        func tell(_ explanation: Explanation) throws {
            if arguments.has(.json) { objects.append(explanation.json) } else { try paragraph(explanation.lines) }
        }
        while var section = try intake.next() {
            let holdsKeys: Bool = try section.keyContent() != nil
            let (source, textLength) = try section.packets()
            if arguments.has(.packets) {
                try paragraph(textLength.map { ["Cleartext, \($0) bytes"] } ?? [])
                try PacketSurvey.walk(source) { try Console.output.lines($0.lines) }
            } else if holdsKeys {
                let reader = KeyringReader(source)
                while let entry = try reader.next() { try tell(explainer.explain(entry)) }
            } else {
                try tell(explainer.explainMessage(source, cleartextLength: textLength))
            }
        }
        if arguments.has(.json) { try Console.output.json(.array(objects)) }
    }
}

extension InputReader.Section {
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
