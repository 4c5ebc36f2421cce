import OpenPGPCard
import Primitives
import TestSupport
import Testing

let ed25519 = "162B06010401DA470F01"
let x25519 = "122B060104019755010501"
let ecdhP256 = "122A8648CE3D030107"
let rsa2048 = "010800002000"

/// A data object, in hexadecimal.
func object(_ tag: String, _ value: String) -> String {
    let count = hex(value).count
    return tag + (count < 128 ? count.bigEndianBytes(1) : [0x82] + count.bigEndianBytes(2)).hex + value
}

func bytes(_ byte: String, _ count: Int) -> String { String(repeating: byte, count: count) }

/// A card that expects certain commands in order, and gives a fixed answer to each.
final class Script {
    struct Unexpected: Error {}

    var attributes = [ed25519, x25519, ed25519]
    var counters = "00 7F7F7F 030303"
    var fingerprints = bytes("00", 60)
    var capabilities = "80"
    var extras = "D6020020 D7020020 D8020020"
    var kdf = "810100 9000"
    private var steps: [(command: String, answer: String)] = []

    var isDone: Bool { steps.isEmpty }

    func open() throws -> Card {
        expect("00A40400 06 D27600012401")
        expectStatus()
        expect("00CA00F9 00", kdf)
        return try Card(transmit: transmit)
    }

    func expect(_ command: String, _ answer: String = "9000") { steps.append((command, answer)) }

    func expectCounters(_ tries: String = "030303") { expect("00CA00C4 00", "00 7F7F7F \(tries) 9000") }

    func expectStatus() {
        let general =
            "4F10 D276000124010304000612AB34560000 5F5208 00730000\(capabilities)059000 7F6608 0202040002020300"
        let slots = zip(["C1", "C2", "C3"], attributes).map(object).joined()
        let details = "C00175" + slots + object("C4", counters) + object("C5", fingerprints) + extras
        expect("00CA006E 00", object("6E", general + object("73", details)) + "9000")
    }

    func transmit(_ command: SecretBytes) throws -> SecretBytes {
        guard !steps.isEmpty else {
            Issue.record("unexpected command \(command.array.hex)")
            throw Unexpected()
        }
        let step = steps.removeFirst()
        #expect(command.array.hex == hex(step.command).hex)
        return SecretBytes(hex(step.answer))
    }
}

func expectMalformed(sourceLocation: SourceLocation = #_sourceLocation, _ body: () throws -> Any?) {
    let error = #expect(throws: CardError.self, sourceLocation: sourceLocation) { try body() }
    if case .malformed = error { return }
    Issue.record("the error is \(String(describing: error))", sourceLocation: sourceLocation)
}
