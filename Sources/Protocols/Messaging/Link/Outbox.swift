import Primitives

/// A retransmission queue. It keeps numbered items, and sends them again, until their reader acknowledges them.
struct Outbox {
    /// The most items that may be in flight at once.
    static let window: Int = 64
    /// The most bytes in flight, which is low enough that the relay never drops the reader as too slow.
    private static let windowSize: Int = 512 << 10
    private static let capacity: Int = 2048
    private static let sizeLimit: Int = 4 << 20

    /// The number of the first item that has not been acknowledged.
    private(set) var first: UInt64
    private var items: [(bytes: Block, added: Duration)] = []
    private var size: Int = 0
    /// The number of items in flight.
    private var sent: Int = 0
    /// The time when the reader last answered, or was given something new to answer.
    private var waitingSince: Duration = .zero
    /// Whether the reader has let a resend fall due, and acknowledged nothing since.
    private(set) var isOverdue: Bool = false

    init(from first: UInt64 = 0) { self.first = first }

    /// The number that the next item will have.
    var end: UInt64 { first + UInt64(items.count) }
    var count: Int { items.count }
    var isEmpty: Bool { items.isEmpty }
    var fillsWindow: Bool { count >= Self.window || size >= Self.windowSize }
    /// Whether the caller should stop adding items. The queue itself refuses none.
    var isFull: Bool { count >= Self.capacity || size >= Self.sizeLimit }
    /// The time when the first unacknowledged item was added.
    var oldest: Duration? { items.first?.added }

    mutating func append(_ item: Block, at now: Duration) {
        items.append((item, now))
        size += item.count
    }

    /// Appends an item that a broadcast already carries. It counts as sent only if all earlier items are, because the
    /// reader cannot use it otherwise.
    mutating func appendBroadcast(_ item: Block, at now: Duration) {
        if isEmpty { waitingSince = now }
        if sent == count { sent += 1 }
        append(item, at: now)
    }

    /// Records that the reader has every item before `next`.
    mutating func acknowledge(before next: UInt64, at now: Duration) {
        guard next > first, next <= end else { return }
        let taken = Int(next - first)
        size -= items.prefix(taken).reduce(0) { $0 + $1.bytes.count }
        items.removeFirst(taken)
        first = next
        sent = max(0, sent - taken)
        waitingSince = now
        isOverdue = false
    }

    /// Treats the items in flight as lost, so that they are sent again.
    mutating func rewind() { sent = 0 }

    /// Returns the items to send now.
    mutating func due(at now: Duration) -> [(number: UInt64, bytes: Block)] {
        if sent > 0, now - waitingSince >= Timing.resend {
            isOverdue = true
            rewind()
        }
        guard sent < min(count, Self.window) else { return [] }
        if sent == 0 { waitingSince = now }
        var bytes: Int = items.prefix(sent).reduce(0) { $0 + $1.bytes.count }
        var due: [(number: UInt64, bytes: Block)] = []
        while sent < min(count, Self.window), bytes < Self.windowSize {
            due.append((first + UInt64(sent), items[sent].bytes))
            bytes += items[sent].bytes.count
            sent += 1
        }
        return due
    }
}

/// Puts the items of an `Outbox` back in order, each once. It holds a window of them at most.
struct Inbox<Item> {
    /// The number of the item that `pop` gives next.
    private(set) var next: UInt64
    private var held: [UInt64: Item] = [:]

    init(from first: UInt64 = 0) { next = first }

    func hasRoom(for number: UInt64) -> Bool { number >= next && number - next < Outbox.window && number < .max }

    mutating func insert(_ item: Item, as number: UInt64) {
        if hasRoom(for: number) { held[number] = item }
    }

    mutating func pop() -> Item? {
        guard let item = held.removeValue(forKey: next) else { return nil }
        next += 1
        return item
    }
}
