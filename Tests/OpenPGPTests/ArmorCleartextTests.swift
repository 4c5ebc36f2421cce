import Foundation
import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct ArmorCleartextTests {
    let signature = IntakeSample.packet(type: 2, count: 80)

    func message(_ text: String, headers: String = "Hash: SHA512\n") throws -> String {
        "-----BEGIN PGP SIGNED MESSAGE-----\n\(headers)\n\(text)"
            + (try IntakeSample.armor(signature, label: .signature))
    }

    func write(_ text: [UInt8], pieces: Int) throws -> (written: [UInt8], signed: [UInt8]) {
        let (output, signed) = (MemorySink(), MemorySink())
        let writer = CleartextWriter(hashNames: ["SHA256", "SHA512"], to: output, signedText: signed)
        try ChoppedSource(text, largest: pieces).copy(to: writer)
        try writer.finish()
        return (output.contents.array, signed.contents.array)
    }

    @Test(arguments: [
        ("", ""), ("\n", ""), ("a\n", "a"), ("a\n\n", "a\n"), ("a \t\r\nb\t\nc \r\n", "a\r\nb\nc"),
        ("- -a\n- From b\n- c\n", "-a\nFrom b\nc"), ("a \t b\rc\r\r\n\n", "a \t b\rc\r\n"), ("- \n", ""),
        ("- -----BEGIN PGP SIGNATURE-----\n", "-----BEGIN PGP SIGNATURE-----"),
        ("> =3D \\n\u{A0}\n", "> =3D \\n\u{A0}"),
    ])
    func givesWhatWasSigned(text: String, signed: String) throws {
        for pieces in [1, 3, 1000] {
            let outcome = try IntakeOutcome(message(text).bytes, pieces: pieces)
            #expect(outcome.texts == [signed.bytes] && outcome.packets == [signature] && outcome.repairs == [])
        }
    }

    @Test(arguments: [1, 2, 1000])
    func escapesAndTrims(pieces: Int) throws {
        let (written, signed) = try write("-a \nFrom b\nFrom \nFro\r\n x-\n".bytes, pieces: pieces)
        let heading = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256,SHA512\n\n"
        #expect(written.text == heading + "- -a\n- From b\nFrom\nFro\r\n x-\n\n")
        #expect(signed.text == "-a\nFrom b\nFrom\nFro\r\n x-\n")
    }

    @Test func theReaderGivesWhatTheWriterSigned() throws {
        var random = SeededRandom(seed: 3)
        let words = ["a", " ", "\t", "\r", "\n", "\r\n", "-", "- ", "From", "From ", "-----BEGIN PGP SIGNATURE-----"]
        let block = try IntakeSample.armor(signature, label: .signature).bytes
        for _ in 0..<300 {
            let text = (0..<random.number(in: 0...14)).flatMap { _ in words[random.number(in: 0...10)].bytes }
            let (written, signed) = try write(text, pieces: random.number(in: 1...9))
            #expect(try write(text, pieces: 1000) == (written, signed))
            #expect(try IntakeOutcome(written + block, pieces: 7).texts == [signed], "\(text)")
        }
    }

    @Test func blanksOfAnyLengthAreKeptOrDropped() throws {
        let blanks = String(repeating: " ", count: 300_000)
        let outcome = try IntakeOutcome(message("a\(blanks)\tb\(blanks)\n").bytes, pieces: 9000)
        #expect(outcome.texts == ["a\(blanks)\tb".bytes])
    }

    @Test func endlesslyMixedBlanksAreRefusedOnlyInsideALine() throws {
        let blanks = String(repeating: " \t", count: 40_000)
        #expect(try IntakeOutcome(message("a\(blanks)\n").bytes, pieces: 500).texts == ["a".bytes])
        #expect(throws: InputError.overLimit(.mixedBlanks)) { try write("a\(blanks)b".bytes, pieces: 500) }
    }

    @Test func readsHashHeaders() throws {
        let headers = "Hash: SHA256, SHA3-512\r\nHash: SHA1\n"
        #expect(try IntakeOutcome(message("a\n", headers: headers)).hashNames == ["SHA256", "SHA3-512", "SHA1"])
        #expect(try IntakeOutcome(message("a\n", headers: "")).texts == ["a".bytes])
    }

    @Test(arguments: [
        "Comment: pay Bob", "Hash: SHA256 pay Bob", "Hash: SHA256,PAYBOB", "Hash: SHA256,", "Hash: ", "Hash:SHA256",
        "Hash: SHA256\u{B}pay", "Hash: SHA256\rpay", "Hash: SHA256\npay Bob", "NotDashEscaped: yes", "\u{A0}",
    ])
    func refusesAnyOtherHeader(header: String) {
        #expect(throws: InputError.badCleartextHeader) { try IntakeOutcome(message("a\n", headers: header + "\n")) }
    }

    @Test func textOutsideIsReportedAndLeftOut() throws {
        for input in ["pay Bob\n" + (try message("a\n")), try message("a\n") + "pay Bob\n"] {
            let outcome = try IntakeOutcome(input)
            #expect(outcome.texts == ["a".bytes] && outcome.repairs == [.unsignedText])
        }
    }

    @Test func aLineWithABareDashStaysInTheText() throws {
        let outcome = try IntakeOutcome(message("-----BEGIN PGP MESSAGE-----\n"))
        #expect(outcome.texts == ["-----BEGIN PGP MESSAGE-----".bytes] && outcome.repairs == [.unescapedDash])
    }

    @Test func onlyLosslessRepairsApply() throws {
        let clean = try message("grün 🔑\n")
        let wide = IntakeSample.utf16("\u{FEFF}" + clean)
        for input in [("\u{FEFF}" + clean).bytes, wide, IntakeSample.base64(clean.bytes).bytes] {
            #expect(try IntakeOutcome(input, pieces: 3).texts == ["grün 🔑".bytes])
        }
        let altered = [" ", "\\n", "\r"].map { clean.replacing("\n", with: $0) }
        for input in altered + ["> " + clean.replacing("\n", with: "\n> "), "x" + clean, "- " + clean] {
            #expect(throws: InputError.alteredCleartext) { try IntakeOutcome(input) }
        }
    }

    @Test func aMissingSignatureIsRefused() {
        #expect(throws: InputError.cutOffArmor) { try IntakeOutcome("-----BEGIN PGP SIGNED MESSAGE-----\n\na\n") }
    }
}
