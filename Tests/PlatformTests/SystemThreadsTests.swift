import Primitives
import TestSupport
import Testing

@testable import Platform

@Suite struct SystemThreadsTests {
    struct Failure: Error, Equatable {
        var number = 0
    }

    /// Real threads, counted as they start and end.
    struct Counted {
        let counts = Monitor((started: 0, ended: 0))

        var threads: SystemThreads {
            SystemThreads { [counts] work in
                counts.announce { $0.started += 1 }
                return Worker.start {
                    work()
                    counts.announce { $0.ended += 1 }
                }
            }
        }

        func startedOnceAllHaveEnded() -> Int { counts.wait { $0.started == $0.ended ? $0.started : nil } }
    }

    /// Gives or takes blocks until `limit` of them have passed, then fails.
    final class Stage: Source, Sink {
        static let block = Block([UInt8](repeating: 7, count: 256 << 10))
        let passed = Locked(0)
        let limit: Int

        init(limit: Int = .max) { self.limit = limit }

        func next() throws -> Block? {
            try write(Self.block)
            return Self.block
        }

        func write(_ block: Block) throws {
            try passed.withLock { if $0 == limit { throw Failure() } else { $0 += 1 } }
        }

        func finish() { Issue.record("finished after an error") }
    }

    func pass(_ count: Int, largest: Int, through threads: SystemThreads) throws -> Bool {
        var random = SeededRandom(seed: 2)
        let bytes = Array(random.bytes(4096).repeated(count / 4096 + 1)[..<count])
        let output = MemorySink()
        let sink = threads.behind(output)
        try threads.ahead(ChoppedSource(bytes, largest: largest)).copy(to: sink)
        try sink.finish()
        return output.contents.constantTimeEquals(bytes)
    }

    @Test(arguments: [(0, 100, 0), (500_000, 100_000, 0), (1_000_000, 100, 2), (9_000_000, 300_000, 2)])
    func dataArrivesInOrderAndOnlyBulkStartsThreads(count: Int, largest: Int, started: Int) throws {
        let counted = Counted()
        #expect(try pass(count, largest: largest, through: counted.threads))
        #expect(counted.startedOnceAllHaveEnded() == started)
    }

    @Test func withoutThreadsWorkGoesOnInline() throws {
        let threads = SystemThreads { _ in false }
        #expect(try pass(2_000_000, largest: 100_000, through: threads))
        #expect(try threads.map([1, 2, 3]) { $0 * 2 } == [2, 4, 6])
    }

    @Test func aSourceErrorFollowsTheBlocksBeforeIt() throws {
        let source = SystemThreads().ahead(Stage(limit: 9))
        for _ in 0..<9 { #expect(try source.next() != nil) }
        #expect(throws: Failure()) { try source.next() }
    }

    @Test func aSinkErrorStopsTheWriterOrSurfacesAtTheEnd() throws {
        #expect(throws: Failure()) { try Stage().copy(to: SystemThreads().behind(Stage(limit: 9))) }
        let sink = SystemThreads().behind(Stage(limit: 2))
        for _ in 0..<3 { try sink.write(Stage.block) }
        #expect(throws: Failure()) { try sink.finish() }
    }

    @Test func droppingAStageEndsItsThreadAndReadingAheadIsBounded() throws {
        let (counted, endless) = (Counted(), Stage())
        do {
            let (source, sink) = (counted.threads.ahead(endless), counted.threads.behind(Stage()))
            for _ in 0..<4 { try sink.write(#require(try source.next())) }
        }
        #expect(counted.startedOnceAllHaveEnded() == 2)
        #expect(endless.passed.withLock { $0 } <= 12)
    }

    @Test func readingAheadDeliversWithoutWaitingForMore() throws {
        let (reader, writer) = try makePipe()
        let input = BufferedSource(try FileSource(reader))
        for _ in 0..<2 { input.unread(Stage.block) }
        let source = SystemThreads().ahead(input)
        for _ in 0..<2 { _ = try source.next() }
        for word in ["one", "two"] {
            try writer.write(word.bytes)
            #expect(try source.next()?.text == word)
        }
    }

    @Test func mapKeepsOrderAndNests() throws {
        let threads = SystemThreads()
        let sums = try threads.map(Array(0..<200)) { try threads.map(Array(0..<$0)) { $0 + 1 }.reduce(0, +) }
        #expect(sums == (0..<200).map { $0 * ($0 + 1) / 2 })
    }

    @Test func mapThrowsTheErrorOfTheFirstItemThatFailed() {
        for first in 0..<100 {
            #expect(throws: Failure(number: first)) {
                try SystemThreads().map(Array(0..<200)) { if $0 >= first { throw Failure(number: $0) } }
            }
        }
    }

    @Test func mapOfOneItemStartsNoThread() throws {
        let counted = Counted()
        #expect(try counted.threads.map([1]) { $0 } == [1])
        #expect(counted.counts.withLock { $0.started } == 0)
    }

    @Test func poolStepsRunAtTheSameTime() {
        let arrived = Monitor(0)
        WorkerPool(start: Worker.start).run(count: 3, width: 3) { _ in
            arrived.announce { $0 += 1 }
            return arrived.wait { $0 == 3 ? true : nil }
        }
        #expect(arrived.withLock { $0 } == 3)
    }
}
