import Harnesses
import Platform
import Primitives
import TestSupport
import Testing

/// The harnesses of `make fuzz`, on a few thousand inputs and without its guidance by coverage.
@Suite struct MutationTests {
    @Test(arguments: Harness.all)
    func seedsAndTheirMutationsKeepTheInvariants(harness: Harness) throws {
        let seeds = try harness.seeds(Path.fixtures.sampleFiles())
        try #require(seeds.count > 20)
        var random = SeededRandom(seed: 1)
        for seed in seeds { check(harness, on: seed) }
        for round in 0..<500 {
            check(harness, on: random.mutating(seeds[round % seeds.count], with: seeds[random.index(in: seeds)]))
        }
    }

    @Test(arguments: Harness.all)
    func findingsStayFixed(harness: Harness) throws {
        for input in try [[]] + Path.findings(of: harness).sampleFiles() { check(harness, on: input) }
    }

    private func check(_ harness: Harness, on input: [UInt8]) {
        #expect(throws: Never.self, "the input was \(input.hex)") { try harness.run(input) }
    }
}

extension SeededRandom {
    fileprivate mutating func index(in items: some Collection) -> Int { number(in: 0...max(0, items.count - 1)) }

    /// `seed` after one to three edits, some of which bring in a piece of `other`.
    fileprivate mutating func mutating(_ seed: [UInt8], with other: [UInt8]) -> [UInt8] {
        // The bounds of the kinds of packet length, and what armor gives a meaning to.
        let telling: [UInt8] = [0, 1, 0x7F, 0x80, 191, 192, 223, 224, 255] + "\n\r -=:\\".bytes
        var input = seed
        for _ in 0..<number(in: 1...3) where !input.isEmpty {
            let position = index(in: input)
            let range = input[position...].prefix(number(in: 1...32)).indices
            switch number(in: 0...7) {
            case 0...2: input[position] ^= 1 << number(in: 0...7)
            case 3...4: input[position] = telling[index(in: telling)]
            case 5: input.removeSubrange(range)
            case 6: input.insert(contentsOf: other.dropFirst(index(in: other)).prefix(range.count), at: position)
            default: input.removeSubrange(position...)
            }
        }
        return input
    }
}
