import Foundation
import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct ArmorTests {
    /// The example of RFC 4880, 6.6.
    @Test func writesTheKnownExample() throws {
        let lines = ["yDgBO22WxBHv7O8X7O/jygAEzol56iUKiXmV+XmpCtmpqQUKiQrFqclFqUDBovzS", "vBSFjNSiVHsuAA=="]
        let bytes = try #require(Base64.standard.decode(lines.joined()))
        let expected = "-----BEGIN PGP MESSAGE-----\n\n\(lines[0])\n\(lines[1])\n=njUN\n-----END PGP MESSAGE-----\n"
        #expect(try IntakeSample.armor(bytes, label: .message) == expected)
    }

    @Test(arguments: ArmorLabel.allCases, [true, false])
    func anyBytesComeBackSilently(label: ArmorLabel, checksum: Bool) throws {
        var random = SeededRandom(seed: 2)
        for count in Array(0...20) + [47, 48, 49, 95, 96, 97, 1000] {
            let bytes = random.bytes(count)
            let armor = try IntakeSample.armor(bytes, label: label, checksum: checksum, comments: ["a: b"])
            let outcome = try IntakeOutcome(armor.bytes, pieces: 9)
            #expect(outcome.packets == [bytes] && outcome.labels == [label] && outcome.repairs == [], "\(armor)")
        }
    }

    @Test(arguments: [5, 70_000])
    func outputDoesNotDependOnThePieces(largest: Int) throws {
        let bytes = IntakeSample.packet(count: largest == 5 ? 1000 : 1_500_000)
        let output = MemorySink()
        let writer = ArmorWriter(.publicKey, checksum: true, to: output)
        try ChoppedSource(bytes, largest: largest).copy(to: writer)
        try writer.finish()
        #expect(try output.contents.array == IntakeSample.armor(bytes).bytes)
        #expect(try IntakeOutcome(output.contents.array, pieces: largest).packets == [bytes])
    }

    @Test(arguments: [1, 63, 64, 70, 76, 5000], ["\n", "\r\n"])
    func readsLinesOfAnyWidth(width: Int, lineEnd: String) throws {
        let bytes = IntakeSample.packet(count: 1200)
        let digits = Base64.standard.encode(bytes).bytes
        let lines = stride(from: 0, to: digits.count, by: width).map { digits[$0...].prefix(width).text }
        let all = ["-----BEGIN PGP MESSAGE-----", ""] + lines + ["-----END PGP MESSAGE-----"]
        let outcome = try IntakeOutcome(all.joined(separator: lineEnd))
        #expect(outcome.packets == [bytes] && outcome.repairs == [])
    }

    @Test func aCommentCannotStartALine() throws {
        let armor = try IntakeSample.armor(comments: ["Ann\n\n-----END"])
        #expect(armor.contains("-----\nComment: Ann\nComment: -----END\n\n"))
    }

    @Test(arguments: ["=3Dab", "=20Zz", "=AAAA", "=AAA"])
    func aWrongChecksumIsOnlyReported(line: String) throws {
        let armor = try IntakeSample.armor(checksum: false).replacing("-----END", with: line + "\n-----END")
        let outcome = try IntakeOutcome(armor)
        #expect(outcome.packets == [IntakeSample.packet()] && outcome.repairs == [.wrongChecksum])
    }

    /// In a short block the search for headers runs on into the checksum, where `=3A` is no encoded colon.
    @Test func noChecksumIsTakenForQuotedPrintable() throws {
        let packet = IntakeSample.packet(count: 60)
        let armor = try IntakeSample.armor(packet, checksum: false)
        for byte in UInt8.min...UInt8.max {
            let outcome = try IntakeOutcome(armor.replacing("-----END", with: "=\([byte].hex)zz\n-----END"))
            #expect(outcome.packets == [packet] && outcome.repairs == [.wrongChecksum], "\([byte].hex)")
        }
    }

    @Test func everyCutBeforeTheEndLineIsRefused() throws {
        let armor = try IntakeSample.armor(IntakeSample.packet(count: 60), comments: ["Ann"]).bytes
        for count in 0..<armor.count - 6 {
            #expect(throws: InputError.self, "\(count)") { try IntakeOutcome(Array(armor.prefix(count))) }
        }
        #expect(throws: InputError.cutOffArmor) { try IntakeOutcome(Array(armor.prefix(100))) }
        #expect(throws: InputError.cutOffArmor) { try IntakeOutcome(armor.prefix(110) + "\n".bytes + armor) }
    }

    @Test(arguments: ["*", "=", "-", "\0"])
    func aStrangerInTheDataIsRefusedAndStaysSo(stranger: String) throws {
        var armor = try IntakeSample.armor(IntakeSample.packet(count: 2000)).bytes
        armor.replaceSubrange(1000..<1003, with: (stranger + "zz").bytes)
        let intake = InputReader(MemorySource(armor))
        guard case .packets(let source, _) = try intake.next() else { throw InputError.empty }
        #expect(throws: InputError.damagedArmor) { try source.drain() }
        #expect(throws: InputError.damagedArmor) { try source.next() }
        #expect(throws: InputError.damagedArmor) { try intake.next() }
    }

    @Test(arguments: [(1000, 0), (2_000_000, 1)])
    func onlyLongArmorAsksForAThread(count: Int, requests: Int) throws {
        let (bytes, threads) = (IntakeSample.packet(count: count), CountingThreads())
        let intake = InputReader(MemorySource(try IntakeSample.armor(bytes).bytes), threads: threads)
        guard case .packets(let source, _) = try intake.next() else { throw InputError.empty }
        #expect(try source.collect(limit: .max)?.constantTimeEquals(bytes) == true)
        #expect(try intake.next() == nil)
        #expect(threads.requests.withLock { $0 } == requests)
    }

    @Test func endlessHeadersAreRefused() {
        let armor = "-----BEGIN PGP MESSAGE-----\n" + String(repeating: "Comment: more\n", count: 5000)
        #expect(throws: InputError.overLimit(.armorHeaders)) { try IntakeOutcome(armor) }
    }
}

private struct CountingThreads: Threads {
    let cores = 2
    let requests = Locked(0)

    func behind(_ sink: any Sink) -> any Sink { sink }

    func ahead(_ source: any Source) -> any Source {
        requests.withLock { $0 += 1 }
        return source
    }

    func map<Item: Sendable, Result: Sendable>(
        _ items: [Item], _ transform: @escaping @Sendable (Item) throws -> Result
    ) throws -> [Result] {
        try items.map(transform)
    }
}
