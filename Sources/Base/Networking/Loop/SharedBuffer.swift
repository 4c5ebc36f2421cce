/// Bytes that wait to be sent. Many connections can hold one, and it counts once in their loop's `queuedBytes`.
package final class SharedBuffer {
    private(set) var bytes: [UInt8]
    private let loop: EventLoop

    package init(_ bytes: [UInt8], on loop: EventLoop) {
        (self.bytes, self.loop) = (bytes, loop)
        loop.queuedBytes += bytes.count
    }

    deinit { loop.queuedBytes -= bytes.count }

    /// Only for its sole holder.
    func append(_ more: [UInt8]) {
        bytes += more
        loop.queuedBytes += more.count
    }
}
