import OpenPGP
import Primitives
import TestSupport

/// Sends the input through `InputReader` as it is, inside fresh and damaged armor, and as a cleartext message's text.
func checkArmor(_ input: [UInt8]) throws {
    let whole = try unlessRefused { try IntakeSection.all(in: input.whole) }
    let chopped = try unlessRefused { try IntakeSection.all(in: input.chopped) }
    try require(whole?.sections == chopped?.sections, "what is found does not depend on how the input arrives")
    for repair in whole?.repairs ?? [] { try render(repair) }

    try checkArmorRoundTrip(input)
    try checkRepair(of: input)
    try checkCleartextRoundTrip(input)
}

private func checkArmorRoundTrip(_ data: [UInt8]) throws {
    let label = ArmorLabel.allCases[data.count % ArmorLabel.allCases.count]
    let read = try IntakeSection.all(in: armor(data, label, checksum: data.count % 3 > 0).whole)
    try require(read.sections == [IntakeSection(packets: data, label: label)], "armor gives back its data")
    try require(read.repairs.isEmpty, "fresh armor needs no repair")
}

private func checkRepair(of body: [UInt8]) throws {
    // Repairs go by the look of a packet, so the data starts as a key does.
    let data = [0xC6, 0x33, 4] + body.prefix(256)
    let sum = data.reduce(0) { $0 + Int($1) }
    let damaged = try mishaps[sum % mishaps.count](armor(data, .publicKey, checksum: body.count % 4 > 0).text)
    let read = try IntakeSection.all(in: damaged.whole)
    try require(read.sections.map(\.packets) == [data], "repaired armor gives back its data")
}

/// What docs/input.md says may happen to armor on its way.
private let mishaps: [@Sendable (String) -> [UInt8]] =
    ["\r\n", "\r", "\r\r\n", "\n\n", " ", "", "\\n", "\\u000a", "\n> ", "\n  ", "\u{A0}\n", "\u{2028}"].map {
        replacing("\n", with: $0)
    } + [
        replacing("=", with: "=3D"), replacing("P", with: "P=\n"), replacing("-", with: "\u{2014}"),
        { "Here it is:\n```\n\($0)```\nAnn".bytes },
        { "\u{FEFF}\($0)".bytes },
        { "\u{FEFF}\u{1F511}\n\($0)".utf16.flatMap { $0.byteSwapped.bigEndianBytes(2) } },
        { $0.utf16.flatMap { $0.bigEndianBytes(2) } },
        { Base64.standard.encode($0.bytes).bytes },
    ]

private func replacing(_ old: Unicode.Scalar, with new: String) -> @Sendable (String) -> [UInt8] {
    { $0.utf8.flatMap { $0 == old.value ? new.bytes : [$0] } }
}

private func checkCleartextRoundTrip(_ text: [UInt8]) throws {
    let signed = MemorySink()
    let message = try text.written { CleartextWriter(hashNames: [], to: $0, signedText: signed) }
    try require(signed.contents.array == trimmed(text), "only the blanks at the ends of lines go unsigned")

    let read = try IntakeSection.all(in: (message + armor([1], .signature)).whole)
    let expected = IntakeSection(packets: [1], text: signed.contents.array)
    try require(read.sections == [expected], "a cleartext message gives back the text that was signed")
    try require(read.repairs.isEmpty, "a fresh cleartext message needs no repair")
}

/// RFC 9580, 7.1, without streaming.
private func trimmed(_ text: [UInt8]) -> [UInt8] {
    let lines = text.split(separator: 0x0A, omittingEmptySubsequences: false)
    return lines.enumerated().flatMap { number, line in
        let blanks = line.reversed().prefix { $0 == 0x20 || $0 == 0x09 || $0 == 0x0D }
        let lineEnd: [UInt8] = number == lines.count - 1 ? [] : line.last == 0x0D ? [0x0D, 0x0A] : [0x0A]
        return Array(line.dropLast(blanks.count)) + lineEnd
    }
}

func armor(_ data: [UInt8], _ label: ArmorLabel, checksum: Bool = true, comments: [String] = []) throws
    -> [UInt8]
{
    try data.written { ArmorWriter(label, checksum: checksum, comments: comments, to: $0) }
}

/// A section that has been read to its end.
struct IntakeSection: Equatable {
    let packets: [UInt8]
    var label: ArmorLabel?
    var text: [UInt8]?

    static func all(in source: any Source) throws -> (sections: [IntakeSection], repairs: [Repair]) {
        let repairs = Locked<[Repair]>([])
        let intake = InputReader(source) { repair in repairs.withLock { $0.append(repair) } }
        var sections: [IntakeSection] = []
        while let section = try intake.next() { sections.append(try IntakeSection(section)) }
        return (sections, repairs.withLock { $0 })
    }
}

extension IntakeSection {
    init(_ section: InputReader.Section) throws {
        switch section {
        case .packets(let source, let label): self.init(packets: try source.all(), label: label)
        case .cleartext(let reader):
            let text = try reader.text.all()
            self.init(packets: try reader.signatures().all(), text: text)
        }
    }
}

/// The files, and one short key in each of the forms that docs/input.md lists.
func armorSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let sample = try SampleKey.all.get()[0]
    let key = Array(sample.certificate.packets.prefix(2)).encoded.array
    let text = try armor(key, .publicKey, comments: ["Ann"]).text
    let cleartext = try letter.signed(.cleartext, by: [sample.primary])

    let keybox =
        hex("00000010 01 01 0000") + "KBXf".bytes + hex("00000000")
        + [16 + key.count, 0x0201_0000, 16, key.count].flatMap { $0.bigEndianBytes(4) } + key
    let forms: [[UInt8]] = [
        key, keybox, text.bytes, cleartext, key + text.bytes, text.bytes + key, cleartext + text.bytes,
        ":\(text)".bytes, Base64.standard.encode(key).bytes, Base64.standard.encode(cleartext).bytes,
    ]
    return files + forms + mishaps.map { $0(text) }
}
