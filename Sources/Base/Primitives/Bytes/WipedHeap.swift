import CGcrypt
import CSodium
import Glibc

/// An allocator for C libraries, which do not wipe all that they free.
enum WipedHeap {
    static func allocate(_ count: Int) -> UnsafeMutableRawPointer? { malloc(count) }

    /// Always moves: `realloc` might leave a copy behind.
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
