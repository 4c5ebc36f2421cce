import Foundation
import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct InputTests {
    let key = IntakeSample.packet()

    func blob(type: UInt8, _ content: [UInt8]) -> [UInt8] {
        let header = (content.count + 44).bigEndianBytes(4) + [type, 1, 0, 0] + 24.bigEndianBytes(4)
        return header + content.count.bigEndianBytes(4) + repeatElement(0, count: 8) + content
            + repeatElement(7, count: 20)
    }

    var keybox: [UInt8] {
        let header = hex("00000020 01010002") + "KBXf".bytes + repeatElement(0, count: 20)
        return header + blob(type: 2, key) + blob(type: 3, [0x30, 0x82]) + blob(type: 0, key) + blob(type: 2, key)
    }

    @Test(arguments: [nil, 1, 50])
    func binaryPassesUntouched(pieces: Int?) throws {
        let armor = try IntakeSample.armor().bytes
        let literal = hex("CB E9 62 00 00000000") + armor.prefix(506) + [100] + armor.prefix(100)
        for input in [key, literal, hex("A3 01") + armor, hex("E8 03 00 FF 01") + key, key + "junk".bytes] {
            let outcome = try IntakeOutcome(input, pieces: pieces)
            #expect(outcome.packets == [input] && outcome.labels == [nil] && outcome.repairs == [])
        }
        #expect(try IntakeOutcome(key + "\r\n".bytes, pieces: pieces).packets == [key])
    }

    @Test func readsAKeybox() throws {
        let outcome = try IntakeOutcome(keybox, pieces: 7)
        #expect(outcome.packets == [key + key] && outcome.repairs == [.keybox])
        for damaged in [
            Array(keybox.dropLast()), Array(keybox.prefix(40)), keybox.flipped(at: 44), keybox + [0, 0, 0, 0, 0],
        ] {
            #expect(throws: InputError.damagedKeybox) { try IntakeOutcome(damaged) }
        }
    }

    @Test(arguments: [
        ("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 ann@example.org\n", ForeignFormat.sshKey),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\nb3Bl\n", .sshKey), ("-----BEGIN SSH SIGNATURE-----\n", .sshSignature),
        ("age-encryption.org/v1\n-> X25519", .ageFile), ("-----BEGIN AGE ENCRYPTED FILE-----\n", .ageFile),
        ("# created: today\nAGE-SECRET-KEY-1QQ\n", .ageKey), ("age1qqqq\n", .ageKey),
        ("-----BEGIN CERTIFICATE-----\nMIIB\n", .x509), ("-----BEGIN RSA PRIVATE KEY-----\n", .pem),
        ("Content-Type: application/pkcs7-mime\n", .smime), ("(21:protected-private-key(3:ecc", .agentKey),
        ("Created: 2026\nKey: (private-key (ecc", .agentKey), ("<!DOCTYPE html>404", .webPage),
        ("PK\u{3}\u{4}-----BEGIN PGP MESSAGE-----", .zip), ("%PDF-1.7\n", .pdf), ("\u{7F}ELF\u{2}\u{1}", .otherBinary),
        ("hello world\n", .plainText), ("Étienne écrit\n", .plainText), ("你好，世界", .plainText),
    ])
    func namesWhatIsNotOpenPGP(input: String, format: ForeignFormat) {
        #expect(throws: InputError.foreign(format)) { try IntakeOutcome(input) }
        #expect(!InputShape.holdsOpenPGP(Block(input.bytes)))
    }

    @Test func namesBinaryThatWentThroughATextConversion() {
        let key = IntakeSample.packet(count: 3000)
        let latin1 = String(String.UnicodeScalarView(key.map { Unicode.Scalar($0) }))
        let conversions = [
            key.text.bytes, latin1.bytes, IntakeSample.utf16("\u{FEFF}" + latin1), key.map { $0 < 0x80 ? $0 : 0x3F },
            key.flatMap { $0 == 0x0A ? [0x0D, 0x0A] : [$0] },
        ]
        for input in conversions {
            #expect(throws: InputError.foreign(.convertedBinary)) { try IntakeOutcome(input) }
        }
    }

    @Test(arguments: ["", " \n\r\n", "\u{FEFF}"])
    func namesEmptyInput(input: String) {
        #expect(throws: InputError.empty) { try IntakeOutcome(input) }
    }

    @Test func refusesBrokenUTF16() throws {
        let input = IntakeSample.utf16("\u{FEFF}" + (try IntakeSample.armor())) + [0x00, 0xD8]
        #expect(throws: InputError.damagedUTF16) { try IntakeOutcome(input) }
    }

    @Test func aColonGuardsARevocation() throws {
        let armor = try IntakeSample.armor(IntakeSample.packet(type: 2))
        #expect(throws: InputError.guardedRevocation) { try IntakeOutcome("Remove the colon.\n\n:" + armor) }
        #expect(try IntakeOutcome("key:" + armor).packets.count == 1)
    }

    @Test func dropsWhatWasNotRead() throws {
        let intake = InputReader(MemorySource(try IntakeSample.armor().bytes + key))
        #expect(
            try [intake.next(), intake.next(), intake.next(), intake.next()].map { $0 != nil } == [
                true, true, false, false,
            ])
    }

    @Test func recognisesOpenPGPByItsStart() throws {
        let armor = try IntakeSample.armor()
        let inputs = [key, keybox, armor.bytes, IntakeSample.utf16(armor), IntakeSample.base64(key).bytes]
        for input in inputs { #expect(InputShape.holdsOpenPGP(Block(input).prefix(201))) }
        #expect(!InputShape.holdsOpenPGP([]))
    }
}
