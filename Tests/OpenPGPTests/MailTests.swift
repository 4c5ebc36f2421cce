import Foundation
import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct MailTests {
    let key = IntakeSample.packet()

    func pieces(of body: String, largest: Int) throws -> [String] {
        let parts = Multipart(Lookahead(ChoppedSource(body.bytes, largest: largest)), boundary: "b")
        var all: [String] = []
        repeat { all.append(try parts.collect(limit: .max)?.text ?? "") } while try parts.nextPiece() != nil
        return all
    }

    func keys(in mail: String) throws -> [[UInt8]] {
        var found: [[UInt8]] = []
        let reader = InputReader(MemorySource(mail.bytes))
        reader.readsMail = true
        try reader.visit(
            InputReader.Visitor { section, _ in
                if case .packets(let source, _) = section { found.append(try source.collect(limit: .max)?.array ?? []) }
            } damage: { error, _ in
                throw error
            })
        return found
    }

    var attachment: String { "Content-Transfer-Encoding: base64\n\n" + IntakeSample.base64(key) }

    @Test(
        arguments: [
            ("--b\none\n--b\ntwo\n\n--b--\n", ["", "one", "two\n", ""]),
            ("before\r\n--b \t\r\n\r\none\r\r\n--b--\r\nafter\n--b\n", ["before", "\r\none\r", "after\n--b\n"]),
            ("--b\n--b\n--bb\n --b\n--b-\nx--b\n--b--", ["", "", "--bb\n --b\n--b-\nx--b", ""]),
            ("--b\ncut off\r", ["", "cut off\r"]), ("no boundary\n", ["no boundary\n"]),
        ], [1, 3, 1000])
    func aBoundaryTakesTheLineEndBeforeIt(sample: (body: String, pieces: [String]), largest: Int) throws {
        #expect(try pieces(of: sample.body, largest: largest) == sample.pieces)
    }

    @Test(
        arguments: [
            ("quoted-printable", "Gr=C3=bc=\r\n=C3=9Fe =\n=3D41 \t\r\nb=20\nc= \nd=", "Grüße =41\r\nb \ncd"),
            ("quoted-printable", "a=b =G1 ==41=4", "a=b =G1 =A=4"),
            ("base64", "\n\nR3LD\r\nvM O*f\nZQ==\nfooter", "Grüße"), ("base64", "R3LD\r\nvMOf\r\n\r\nfooter", "Grüß"),
            ("8bit", "a=3D", "a=3D"),
        ], [1, 2, 1000])
    func transferEncodingsAreUndone(sample: (encoding: String, body: String, text: String), largest: Int) throws {
        let body = Lookahead(ChoppedSource(sample.body.bytes, largest: largest)).decoded(from: sample.encoding)
        #expect(try body.collect(limit: .max)?.text == sample.text)
    }

    @Test(arguments: [1, 3, 1000])
    func anMboxIsSplitOnlyAtItsSeparators(largest: Int) throws {
        let first = "From ann 10:00\nTo: bob\n\nFrom 10:00 on\nwe meet.\n> From\n"
        let second = "From bob 11:00\r\nTo: ann\r\n\r\n"
        let input = Lookahead(ChoppedSource((first + ">From a\n>>From b\n" + second).bytes, largest: largest))
        let mailbox = try #require(try Mailbox(input))
        var mails: [String?] = []
        repeat { mails.append(try mailbox.collect(limit: .max)?.text) } while try mailbox.nextMail()
        #expect(mails == [first + "From a\n>From b\n", second])
    }

    @Test func parametersAreReadThroughQuotesAndComments() {
        let value = FieldValue(#" Multipart/Signed (a (nested) one; b=c); BOUNDARY = "x; (y)\"=" ; boundary=z;"#)
        #expect(value.token == "multipart/signed" && value.parameters == ["boundary": #"x; (y)"="#])
    }

    @Test func textWithFieldsIsNotTakenForMail() throws {
        let armor = try IntakeSample.armor()
        for start in [
            "Note: my key\n\n", "Content-Transfer-Encoding: base64\n", "Dear Bob,\nContent-Type: multipart/x\n\n",
        ] {
            #expect(try keys(in: start + armor) == [key])
        }
    }

    @Test func partsNestOnlySoDeep() throws {
        func nested(_ depth: Int) -> String {
            String(repeating: "Content-Type: message/rfc822\n\n", count: depth) + attachment
        }
        #expect(try keys(in: nested(MailReader.depthLimit)) == [key])
        #expect(throws: InputError.overLimit(.mailDepth)) { try keys(in: nested(MailReader.depthLimit + 1)) }
    }

    @Test func aMailHasOnlySoManyParts() throws {
        func mail(_ count: Int) -> String {
            "Content-Type: multipart/mixed; boundary=b\n\n" + String(repeating: "--b\n", count: count - 1) + attachment
        }
        #expect(try keys(in: mail(MailReader.partLimit)) == [key])
        #expect(throws: InputError.overLimit(.mailParts)) { try keys(in: mail(MailReader.partLimit + 1)) }
    }

    @Test func aHeaderIsOnlySoLong() throws {
        func mail(_ size: Int) -> String {
            "Content-Type: text/plain\nX: " + String(repeating: "x", count: size) + "\n" + attachment
        }
        #expect(try keys(in: mail(MIMEHeader.limit - 100)) == [key])
        #expect(throws: InputError.overLimit(.mailHeader)) { try keys(in: mail(MIMEHeader.limit)) }
    }

    @Test func aChecksumMayLookLikeAnEscapeAndBeBrokenSoftly() throws {
        let armor = try IntakeSample.armor(checksum: false).replacing("-----END", with: "=77P=\ng\n-----END")
        #expect(try IntakeOutcome(armor).packets == [key])
    }
}
