import Glibc
import Primitives
import Testing

@testable import Platform

struct OwnerThreadTests {
    private struct Refusal: Error {}

    private final class Tally {
        let home: pthread_t = pthread_self()
        var usesAtHome: Int = 0
    }

    @Test(arguments: [true, false]) func confinedWorkRunsAtHomeAndStepsFinishInOrder(hasThreads: Bool) {
        let thread = OwnerThread { hasThreads && Worker.start($0) }
        let tally = Tally()
        let confined = Confined(tally, to: thread)
        var finished: [Int] = []
        thread.run(count: 200, width: 4) { _ in
            try? confined.use { if pthread_equal($0.home, pthread_self()) != 0 { $0.usesAtHome += 1 } }
        } finish: {
            finished.append($0)
        } tick: {
        }
        #expect(tally.usesAtHome == 200)
        #expect(finished == Array(0..<200))
    }

    @Test func aStepThatWaitsForItsTurnComesAfterAllEarlierOnes() {
        let thread = OwnerThread()
        let events: Locked<[Int]> = Locked([])
        thread.run(count: 50, width: 4) { index in
            thread.waitForTurn(of: index)
            events.withLock { $0.append(index) }
        } finish: { index in
            events.withLock { $0.append(index) }
        } tick: {
        }
        #expect(events.withLock { $0 } == (0..<50).flatMap { [$0, $0] })
    }

    @Test func aCacheAsksOnceForEachKeyEvenIfItIsRefused() {
        let thread = OwnerThread()
        var asked: [Bool] = []
        let cache: ConfinedCache<Bool, Int> = ConfinedCache(on: thread) { isAllowed in
            asked.append(isAllowed)
            guard isAllowed else { throw Refusal() }
            return 1
        }
        let sum: Locked<Int> = Locked(0)
        thread.run(count: 100, width: 4) { index in
            let value: Int = (try? cache.value(for: index.isMultiple(of: 2))) ?? 0
            sum.withLock { $0 += value }
        } finish: { _ in
        } tick: {
        }
        #expect(asked.count == 2)
        #expect(sum.withLock { $0 } == 50)
    }
}
