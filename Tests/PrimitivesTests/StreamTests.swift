import Primitives
import TestSupport
import Testing

@Suite struct StreamTests {
    @Test func aQueueKeepsOrderThroughAnyCuts() {
        var random = SeededRandom(seed: 7)
        var queue = BlockQueue()
        var waiting: [UInt8] = []
        for _ in 0..<500 {
            let (bytes, limit) = (random.bytes(random.number(in: 0...20)), random.number(in: 0...19))
            queue.append(Block(bytes))
            waiting += bytes
            #expect(queue.take(limit).joinedBlock.array == Array(waiting.prefix(limit)))
            waiting = Array(waiting.dropFirst(limit))
            #expect(queue.count == waiting.count)
        }
    }

    @Test func aQueueKnowsItsFirstSeam() {
        var queue = BlockQueue([[], [1, 2, 3], [4]])
        #expect(queue.contiguousSize == 3)
        #expect(queue.take(1).count == 1 && queue.contiguousSize == 2)
        #expect(queue.take(.max).map(\.array) == [[2, 3], [4]] && queue.contiguousSize == 0)
    }

    @Test(arguments: [1, 3, 100])
    func aBufferedSourceReadsPeeksAndUnreads(largest: Int) throws {
        let source = BufferedSource(ChoppedSource("abcdefghij".bytes, largest: largest))
        #expect(try source.peek(4).text == "abcd")
        #expect(try source.read(6).text == "abcdef")
        source.unread(Block("y".bytes))
        source.unread([])
        source.unread(Block("wx".bytes))
        #expect(try source.next(upTo: 1)?.text == "w")
        #expect(try source.read(.max).text == "xyghij")
        #expect(try source.next() == nil && source.peek(1).isEmpty)
    }

    @Test func collectingStopsAtTheLimit() throws {
        #expect(try ChoppedSource(counting(300)).collect(limit: 300)?.array == counting(300))
        #expect(try ChoppedSource(counting(300)).collect(limit: 299) == nil)
    }

    @Test func memoryReplaysInBlocks() throws {
        let sink = MemorySink()
        try MemorySource(zeros(Block.preferredSize + 1)).copy(to: sink)
        let replay = sink.replay()
        #expect(
            try [replay.next()?.count, replay.next()?.count, replay.next()?.count] == [Block.preferredSize, 1, nil])
    }
}
