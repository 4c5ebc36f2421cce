import CSockets
import Glibc
import Platform
import Terminal

/// Gives a `ConversationView` its place in a loop: it feeds the view its input, and keeps the screen up to date.
final class ViewDriver {
    /// Meanwhile nothing is read from a pipe or a file. A keyboard is always read, so that commands still work.
    var isPaused: Bool = false

    private let view: ConversationView
    private let loop: EventLoop
    private var inputs: [ConversationInput] = []
    private var hasEnded: Bool = false
    private var keyboard: EventLoop.Watch?
    private var signals: EventLoop.Watch?

    init(_ view: ConversationView, on loop: EventLoop) throws {
        (self.view, self.loop) = (view, loop)
        keyboard = EventLoop.Watch(.standardInput, on: loop) { [weak self] _ in self?.inputs += try view.read() }
        guard view.hasScreen else { return }
        let file: File = try Self.queue(of: [SIGWINCH, SIGCONT])
        signals = EventLoop.Watch(file, on: loop) { _ in
            _ = try [UInt8](count: 2 * MemoryLayout<signalfd_siginfo>.size) { _ = try file.read(into: $0) }
            view.invalidate()
        }
        try signals?.wait(for: .reading)
    }

    /// Draws what has changed, turns the loop once, and returns what the user has entered. Nothing follows `.end`.
    func turn(until deadline: Duration? = nil) throws -> [ConversationInput] {
        try view.refresh(at: Uptime.now)
        try keyboard?.wait(for: hasEnded || isPaused && !File.standardInput.isTerminal ? [] : .reading)
        try loop.turn(until: [deadline, view.nextExpiry].compactMap { $0 }.min())
        // Whoever else turns the loop must not take input that nobody would get.
        try keyboard?.wait(for: [])
        defer { inputs = [] }
        hasEnded = hasEnded || inputs.contains(.end)
        return inputs
    }

    /// A file from which these signals are read, instead of interrupting.
    static func queue(of numbers: [Int32]) throws -> File {
        var set: sigset_t = sigset_t()
        for number in numbers { sigaddset(&set, number) }
        pthread_sigmask(SIG_BLOCK, &set, nil)
        let descriptor: Int32 = try systemCall("wait for signals") { signalfd(-1, &set, Int32(SFD_CLOEXEC)) }
        return File(descriptor: descriptor, name: "signals")
    }
}
