import Glibc
import Networking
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
        signals = try .signals([SIGWINCH, SIGCONT], on: loop) { _ in view.invalidate() }
    }

    /// Draws what has changed, turns the loop once, and returns what the user has entered. Nothing follows `.end`.
    func turn(until deadline: Duration? = nil) throws -> [ConversationInput] {
        try view.refresh(at: MonotonicClock.now)
        try keyboard?.wait(for: hasEnded || isPaused && !File.standardInput.isTerminal ? [] : .reading)
        try loop.turn(until: [deadline, view.nextExpiry].compactMap { $0 }.min())
        // Whoever else turns the loop must not take input that nobody would get.
        try keyboard?.wait(for: [])
        defer { inputs = [] }
        hasEnded = hasEnded || inputs.contains(.end)
        return inputs
    }

}
