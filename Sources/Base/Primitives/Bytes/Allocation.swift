import CGcrypt
import CSodium
import Glibc

/// The memory behind a `Block` or `SecretBytes`. It is written before it is shared, and wiped when it is given up.
final class Allocation: @unchecked Sendable {
    let memory: MutableBytePointer
    /// The number of bytes that have been written, and so need wiping.
    var used: Int
    private let origin: Origin

    private enum Origin { case heap, spare, guarded }

    /// Allocates ordinary memory. Requests of about a block's size reuse spare buffers.
    init(capacity: Int) {
        origin = SpareBuffers.serves(capacity) ? .spare : .heap
        let start: UnsafeMutablePointer<UInt8> = origin == .spare ? SpareBuffers.take() : .allocate(capacity: capacity)
        memory = MutableBytePointer(start: start, count: capacity)
        used = capacity
    }

    /// Allocates zeroed memory that is locked, where the limit allows, and left out of core dumps.
    init(secretCapacity capacity: Int) {
        origin = .guarded
        memory = MutableBytePointer(start: GuardedMemory.take(capacity), count: capacity)
        used = capacity
    }

    deinit {
        switch origin {
        case .heap:
            sodium_memzero(memory.start, used)
            memory.start.deallocate()
        case .spare: SpareBuffers.give(memory.start, used: used)
        case .guarded: GuardedMemory.give(memory.start, memory.count)
        }
    }
}

/// Buffers that streams have finished with. Reusing them avoids the page faults of fresh memory.
enum SpareBuffers {
    /// Each buffer holds a block and what framing or a tag adds to it.
    private static let capacity: Int = Block.preferredSize + pageSize
    /// Buffers start on a page. At the 16 bytes past one where malloc would put them, the kernel copies into them five
    /// times more slowly on AMD's Zen 3 and 4.
    private static let pageSize: Int = 4096
    private static let bulkSize: Int = 64 << 10
    private static let spares: Locked<[UnsafeMutablePointer<UInt8>]> = Locked([])
    private static let heldBulkData: Locked<Bool> = Locked(false)

    static func serves(_ count: Int) -> Bool { (bulkSize...capacity).contains(count) }

    static func take() -> UnsafeMutablePointer<UInt8> {
        spares.withLock { $0.popLast() }
            ?? UnsafeMutableRawPointer.allocate(byteCount: capacity, alignment: pageSize)
            .bindMemory(to: UInt8.self, capacity: capacity)
    }

    /// Wipes short contents, such as a key file, now. Bulk data is overwritten by the next block, or by `wipe`.
    static func give(_ buffer: UnsafeMutablePointer<UInt8>, used: Int) {
        if used < bulkSize { sodium_memzero(buffer, used) } else { heldBulkData.withLock { $0 = true } }
        spares.withLock { $0.append(buffer) }
    }

    static func wipe() {
        guard heldBulkData.withLock({ $0 }) else { return }
        spares.withLock { buffers in
            for buffer in buffers { sodium_memzero(buffer, capacity) }
        }
    }
}

/// Divides slabs from `sodium_malloc` among secrets. A slab for each secret would cost five system calls and, for a
/// large keyring, more mappings than the kernel allows.
private enum GuardedMemory {
    private static let slabSize: Int = 8 << 10
    private static let cellSizes: [Int] = [64, 256, 2048]
    private static let freeCells: Locked<[Int: [UnsafeMutablePointer<UInt8>]]> = Locked([:])

    static func take(_ count: Int) -> UnsafeMutablePointer<UInt8> {
        guard let size = cellSizes.first(where: { $0 >= count }) else { return allocate(count) }
        return freeCells.withLock { cells in
            if let cell = cells[size]?.popLast() { return cell }
            let start: UnsafeMutablePointer<UInt8> = allocate(slabSize)
            cells[size] = stride(from: size, to: slabSize, by: size).map { start + $0 }
            return start
        }
    }

    static func give(_ start: UnsafeMutablePointer<UInt8>, _ count: Int) {
        guard let size = cellSizes.first(where: { $0 >= count }) else { return sodium_free(start) }
        sodium_memzero(start, size)
        freeCells.withLock { $0[size, default: []].append(start) }
    }

    private static func allocate(_ count: Int) -> UnsafeMutablePointer<UInt8> {
        Libraries.startSodium()
        guard let start = sodium_malloc(count) else { UnrecoverableError.outOfMemory.terminate() }
        return start.initializeMemory(as: UInt8.self, repeating: 0, count: count)
    }
}

/// An allocator for C libraries, which do not wipe all that they free.
enum WipedHeap {
    static func allocate(_ count: Int) -> UnsafeMutableRawPointer? { malloc(count) }

    /// Always moves the memory, because `realloc` might leave an unwiped copy behind.
    static func resize(_ old: UnsafeMutableRawPointer?, to count: Int) -> UnsafeMutableRawPointer? {
        guard let new = allocate(count) else { return nil }
        if let old { new.copyMemory(from: old, byteCount: min(count, malloc_usable_size(old))) }
        release(old)
        return new
    }

    static func release(_ memory: UnsafeMutableRawPointer?) {
        guard let memory else { return }
        sodium_memzero(memory, malloc_usable_size(memory))
        free(memory)
    }
}
