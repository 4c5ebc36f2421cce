import Glibc
import Platform
import Primitives

/// A TCP connection that never blocks. Bytes that cannot be sent yet wait in a queue. Releasing it closes it.
package final class TCPConnection {
    package enum Event {
        case received([UInt8])
        /// The other side has taken some of a backlog.
        case drained
        /// No address could be reached, for this cause. No event follows.
        case unreachable(String)
        /// The connection has ended. No event follows.
        case ended
    }

    private static let chunkSize: Int = 64 << 10

    /// The bytes that the kernel has not taken yet.
    package private(set) var backlog: Int = 0
    /// While this is set nothing is read, so TCP slows the other side down.
    package var isPaused: Bool = false { didSet { scheduleFlush() } }

    private let loop: EventLoop
    private let handler: (Event) throws -> Void
    private var socket: (file: File, watch: EventLoop.Watch)?
    /// The addresses left to try, until something has been sent.
    private var untried: [SocketAddress]?
    private var queue: [SharedBuffer] = []
    /// The bytes of the first buffer that the kernel has taken.
    private var written: Int = 0
    private var isFlushScheduled: Bool = false
    private var isFinishing: Bool = false

    package init(accepted file: File, on loop: EventLoop, handler: @escaping (Event) throws -> Void) throws {
        (self.loop, self.handler) = (loop, handler)
        try adopt(file, waitingFor: .reading)
    }

    /// Sends `greeting` to the first of the host's addresses that answers.
    package convenience init(
        to address: HostAndPort, greeting: [UInt8], on loop: EventLoop, handler: @escaping (Event) throws -> Void
    ) {
        self.init(toOneOf: SocketAddress.resolve(address), orElse: "the name is unknown", greeting, loop, handler)
    }

    /// Sends `greeting` to a Unix socket.
    package convenience init(
        to path: Path, greeting: [UInt8], on loop: EventLoop, handler: @escaping (Event) throws -> Void
    ) {
        let addresses: [SocketAddress] = [SocketAddress.local(path)].compactMap { $0 }
        self.init(toOneOf: addresses, orElse: "the path is empty or too long", greeting, loop, handler)
    }

    private init(
        toOneOf addresses: [SocketAddress], orElse cause: String, _ greeting: [UInt8], _ loop: EventLoop,
        _ handler: @escaping (Event) throws -> Void
    ) {
        (self.loop, self.handler) = (loop, handler)
        (untried, queue, backlog) = (addresses, [SharedBuffer(greeting, on: loop)], greeting.count)
        loop.after(.zero) { [weak self] in try self?.dial(after: cause) }
    }

    /// Queues `bytes`. Small pieces are gathered, so that they leave in one write.
    package func send(_ bytes: [UInt8]) {
        guard !bytes.isEmpty else { return }
        if let size = queue.last?.bytes.count, size + bytes.count <= Self.chunkSize,
            isKnownUniquelyReferenced(&queue[queue.count - 1])
        {
            queue.last?.append(bytes)
        } else {
            queue.append(SharedBuffer(bytes, on: loop))
        }
        backlog += bytes.count
        scheduleFlush()
    }

    /// Queues bytes that go to other connections too. They are copied only if they are few.
    package func send(shared buffer: SharedBuffer) {
        guard buffer.bytes.count > Self.chunkSize / 4 else { return send(buffer.bytes) }
        queue.append(buffer)
        backlog += buffer.bytes.count
        scheduleFlush()
    }

    /// Discards the unsent bytes, after which the other side could make no sense of more.
    package func discardBacklog() { (queue, written, backlog) = ([], 0, 0) }

    /// Sends a few bytes without the queue, whose memory is not wiped. The queue must be empty.
    package func send(secret: SecretBytes) throws { try socket?.file.write(secret) }

    /// Sends the queue and then shuts down writing, while reading goes on. Closing with input unread would reset the
    /// connection, and the other side might lose the last bytes.
    package func finish() {
        isFinishing = true
        scheduleFlush()
    }

    private func dial(after cause: String) throws {
        socket = nil
        guard let address = untried?.first else { return try handler(.unreachable(cause)) }
        untried?.removeFirst()
        do {
            try adopt(address.startConnecting(), waitingFor: .writing)
        } catch let error as SystemError {
            try dial(after: error.reason)
        }
    }

    private func adopt(_ file: File, waitingFor interest: EventLoop.Readiness) throws {
        let watch = EventLoop.Watch(file, on: loop) { [weak self] in try self?.handle($0) }
        try watch.wait(for: interest)
        socket = (file, watch)
    }

    private func handle(_ readiness: EventLoop.Readiness) throws {
        if untried != nil {
            if let error = write() { return try dial(after: error.reason) }
            untried = nil
            return flush()
        }
        if readiness.contains(.writing) {
            flush()
            try handler(.drained)
        }
        if readiness.contains(.reading), !isPaused { try read() }
    }

    /// Reads only once in a turn, so that no connection can keep the others waiting.
    private func read() throws {
        guard let descriptor = socket?.file.descriptor else { return }
        var isOver = false
        let bytes: [UInt8] = withUnsafeTemporaryAllocation(of: UInt8.self, capacity: Self.chunkSize) { buffer in
            let count: Int = recv(descriptor, buffer.baseAddress, buffer.count, 0)
            isOver = count == 0 || count < 0 && errno != EAGAIN && errno != EINTR
            return Array(buffer.prefix(max(0, count)))
        }
        if isOver { socket = nil }
        if isOver || !bytes.isEmpty { try handler(isOver ? .ended : .received(bytes)) }
    }

    private func scheduleFlush() {
        guard !isFlushScheduled else { return }
        isFlushScheduled = true
        loop.beforeWaiting { [weak self] in
            self?.isFlushScheduled = false
            self?.flush()
        }
    }

    /// After a failed write the reading goes on, to get what has already arrived and then the end.
    private func flush() {
        guard untried == nil, let (file, watch) = socket else { return }
        if write() != nil { discardBacklog() }
        if isFinishing, queue.isEmpty { shutdown(file.descriptor, Int32(SHUT_WR)) }
        let reading: EventLoop.Readiness = isPaused ? [] : .reading
        do {
            try watch.wait(for: queue.isEmpty ? reading : reading.union(.writing))
        } catch {
            socket = nil
            loop.after(.zero) { [weak self] in try self?.handler(.ended) }
        }
    }

    /// Writes as much as the kernel takes.
    private func write() -> SystemError? {
        while let descriptor = socket?.file.descriptor, let rest = queue.first?.bytes.dropFirst(written) {
            let count: Int = rest.withPointer { Glibc.send(descriptor, $0.start, $0.count, Int32(MSG_NOSIGNAL)) }
            guard count >= 0 else { return errno == EAGAIN ? nil : SystemError("send", code: errno) }
            backlog -= count
            written = count < rest.count ? written + count : 0
            if count == rest.count { queue.removeFirst() }
        }
        return nil
    }
}

/// Bytes that wait to be sent. Many connections can hold one, and it counts once in their loop's `queuedBytes`.
package final class SharedBuffer {
    private(set) var bytes: [UInt8]
    private let loop: EventLoop

    package init(_ bytes: [UInt8], on loop: EventLoop) {
        (self.bytes, self.loop) = (bytes, loop)
        loop.queuedBytes += bytes.count
    }

    deinit { loop.queuedBytes -= bytes.count }

    /// Only a buffer's sole holder may append to it.
    func append(_ more: [UInt8]) {
        bytes += more
        loop.queuedBytes += more.count
    }
}
