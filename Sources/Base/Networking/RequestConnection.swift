import Glibc
import Platform
import Primitives

/// A connection that never blocks, for requests that may hold secrets and their replies. Nothing is read while a reply
/// is unsent, so a client that does not read costs one reply. Releasing it closes it.
package final class RequestConnection {
    /// The size of the largest read.
    private static let chunkSize: Int = 2048

    private let file: File
    private let watch: EventLoop.Watch
    private var unsent: ArraySlice<UInt8> = []

    /// `isReady` is called whenever `proceed` has something to do.
    package init(accepted file: File, on loop: EventLoop, isReady: @escaping () -> Void) throws {
        self.file = file
        watch = EventLoop.Watch(file, on: loop) { _ in isReady() }
        try watch.wait(for: .reading)
    }

    /// Whether the client has sent something that can be read now.
    package var hasInput: Bool { unsent.isEmpty && events & POLLIN != 0 }
    /// Whether the client has gone, and not only finished sending.
    package var isAbandoned: Bool { events & POLLHUP != 0 }

    /// Sends more of the reply, or else reads at most `limit` bytes into guarded memory. Returns what was read, which
    /// may be nothing, or nil at the end of the input.
    package func proceed(limit: Int) throws -> SecretBytes? {
        guard unsent.isEmpty else {
            try flush()
            return SecretBytes([])
        }
        var count = 0
        let buffer = try SecretBytes(count: min(limit, Self.chunkSize)) { buffer in
            count = try unlessBlocked("receive") { recv(file.descriptor, buffer.start, buffer.count, 0) } ?? -1
        }
        return count == 0 ? nil : buffer.prefix(max(0, count))
    }

    package func reply(_ bytes: [UInt8]) throws {
        unsent += bytes
        try flush()
    }

    private func flush() throws {
        let count: Int? = try unlessBlocked("send") {
            unsent.withPointer { send(file.descriptor, $0.start, $0.count, Int32(MSG_NOSIGNAL)) }
        }
        unsent = count == unsent.count ? [] : unsent.dropFirst(count ?? 0)
        try watch.wait(for: unsent.isEmpty ? .reading : .writing)
    }

    private var events: Int32 {
        var request = pollfd(fd: file.descriptor, events: Int16(POLLIN), revents: 0)
        return poll(&request, 1, 0) > 0 ? Int32(request.revents) : 0
    }

    private func unlessBlocked(_ action: String, _ call: () -> Int) throws(SystemError) -> Int? {
        do {
            return try systemCall(action, call)
        } catch  where error.code == EAGAIN {
            return nil
        }
    }
}
