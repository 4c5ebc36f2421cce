import Foundation
import Primitives
import TestSupport
import Testing

@testable import OpenPGP

/// Something that happens to armor on its way.
struct ArmorMishap: Sendable, CustomTestStringConvertible {
    let testDescription: String
    let repair: Repair
    let apply: @Sendable (String) -> String

    init(_ name: String, _ repair: Repair, _ apply: @escaping @Sendable (String) -> String) {
        (testDescription, self.repair, self.apply) = (name, repair, apply)
    }

    init(_ repair: Repair, _ old: String, _ new: String) {
        self.init("\(old.debugDescription) to \(new.debugDescription)", repair) { $0.replacing(old, with: new) }
    }

    static func prefixing(_ repair: Repair, _ prefix: String) -> ArmorMishap {
        ArmorMishap("lines after \(prefix.debugDescription)", repair) {
            prefix + $0.replacing("\n", with: "\n" + prefix)
        }
    }

    static let inside: [ArmorMishap] = [
        .init(.headers, "\n\n", "\n"), .init(.headers, "\n\n", "\nComment: gateway\n"),
        .init(.headers, "\n\n", "\nVersion:\n\n"), .init(.headers, "\n\n", "\nComment: a long\nline, wrapped\n\n"),
        .init(.oddSpaces, " ", "\u{A0}"), .init(.oddSpaces, "A", "A\u{200B}"),
        .init(.typographicDashes, "-----", "\u{2014}\u{2013}"), .init(.dashEscapes, "-----E", "- -----E"),
        .init(.markerLine, "-----", "----"), .init(.missingPadding, "==\n", "\n"), .init(.blankLines, "\n", "\n\n"),
        .init("prose", .surroundingText) { "Étienne wrote:\n\n```\n\($0)```\nRegards\n" },
        .init("mention", .surroundingText) { "From -----BEGIN PGP MESSAGE----- to -----END PGP MESSAGE-----\n\($0)" },
        .prefixing(.indentation, "    "), .prefixing(.indentation, "\t"), .prefixing(.quoting, "> "),
        .prefixing(.quoting, ">> > "),
    ]

    static let outside: [ArmorMishap] = [
        .init(.lineEnds, "\n", "\r"), .init(.lineEnds, "\n", "\r\r\n"), .init(.joinedLines, "\n", " "),
        .init(.joinedLines, "\n", ""), .init(.escapes, "\n", "\\n"), .init(.escapes, "\n", "\\r\\n"),
        .init(.escapes, "\n", "\\\\n"), .init("mark", .byteOrderMark) { "\u{FEFF}" + $0 },
        .init("JSON", .escapes) {
            "{\"key\":\"\($0.replacing("\n", with: "\\n").replacing("/", with: "\\/").replacing("=", with: "\\u003d"))\"}"
        },
        .init("mail", .quotedPrintable) { IntakeSample.quotedPrintable($0) },
        .init("narrow mail", .quotedPrintable) { IntakeSample.quotedPrintable($0, width: 17) },
        .init("base64", .extraBase64) { IntakeSample.base64($0.bytes) },
    ]
}

@Suite struct InputRepairTests {
    let key = IntakeSample.packet()
    let other = IntakeSample.packet(count: 51, seed: 2)

    @Test(arguments: ArmorMishap.inside + ArmorMishap.outside, [[], ["two words", "Ann <ann@example.org> key"]])
    func isRepairedAndReportedOnce(mishap: ArmorMishap, comments: [String]) throws {
        let input = mishap.apply(try IntakeSample.armor(comments: comments)).bytes
        for pieces in [nil, 2] {
            let outcome = try IntakeOutcome(input, pieces: pieces)
            #expect(outcome.packets == [key] && outcome.labels == [.publicKey])
            #expect(outcome.repairs.count { $0 == mishap.repair } == 1, "\(outcome.repairs)")
            #expect(!outcome.repairs.contains(.wrongChecksum))
        }
    }

    @Test(arguments: ArmorMishap.inside, ArmorMishap.outside)
    func repairsCombine(first: ArmorMishap, second: ArmorMishap) throws {
        let input = second.apply(first.apply(try IntakeSample.armor(other, comments: ["two words"])))
        #expect(try IntakeOutcome(input).packets == [other], "\(input)")
    }

    @Test(arguments: [true, false], ["\u{FEFF}", ""])
    func readsUTF16(bigEndian: Bool, mark: String) throws {
        let text = mark + (try IntakeSample.armor()).replacing("\n", with: "\r\n")
        let outcome = try IntakeOutcome(IntakeSample.utf16(text + text, bigEndian: bigEndian), pieces: 5)
        #expect(outcome.packets == [key, key] && outcome.repairs == [.utf16])
    }

    @Test func readsBase64OfBinary() throws {
        let outcome = try IntakeOutcome(IntakeSample.base64(key))
        #expect(outcome.packets == [key] && outcome.labels == [nil] && outcome.repairs == [.extraBase64])
    }

    @Test func encodingsNestOnlySoDeep() throws {
        let layers = Array(sequence(first: other) { IntakeSample.base64($0).bytes }.prefix(6))
        #expect(try IntakeOutcome(layers[4]).packets == [other])
        #expect(throws: InputError.overLimit(.encodings)) { try IntakeOutcome(layers[5]) }
    }

    @Test(arguments: ["", "\n", "\r\n\r\n", "\n\u{FEFF}", "\u{FEFF}", "\nand Bob's:\n", " "])
    func readsBlocksHoweverJoined(joint: String) throws {
        let first = try IntakeSample.armor(key).dropLast()
        let outcome = try IntakeOutcome(first + joint + IntakeSample.armor(other, label: .privateKey))
        #expect(outcome.packets == [key, other] && outcome.labels == [.publicKey, .privateKey])
    }

    @Test(arguments: [nil, 3])
    func readsBinaryAndArmorInTurn(pieces: Int?) throws {
        let armor = try IntakeSample.armor(other)
        let input = armor.bytes + key + key + armor.bytes + IntakeSample.utf16("\u{FEFF}" + armor)
        #expect(try IntakeOutcome(input, pieces: pieces).packets == [other, key + key, other, other])
    }

    @Test func findsABlockAfterLongProse() throws {
        let prose = String(repeating: "Nothing BEGINS here. -- Bob\n", count: 3000)
        #expect(try IntakeOutcome((prose + IntakeSample.armor()).bytes, pieces: 20_000).packets == [key])
    }

    @Test func changedInputNeverTrapsAndDoesNotDependOnThePieces() throws {
        var random = SeededRandom(seed: 4)
        let mishaps = ArmorMishap.inside + ArmorMishap.outside
        let strangers = "=-\\\r\n :>".bytes + [0, 0xC2, 0xE2, 0xEF, 0xFF]
        for _ in 0..<300 {
            let mishap = mishaps[random.number(in: 0...mishaps.count - 1)]
            var input = mishap.apply(try IntakeSample.armor(other, comments: ["Ann"])).bytes
            for _ in 0..<random.number(in: 1...3) {
                input[random.number(in: 0...input.count - 1)] = strangers[random.number(in: 0...strangers.count - 1)]
            }
            #expect((try? IntakeOutcome(input))?.packets == (try? IntakeOutcome(input, pieces: 3))?.packets)
        }
    }
}
