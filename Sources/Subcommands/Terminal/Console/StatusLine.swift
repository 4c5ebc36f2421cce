import Platform
import Primitives

/// The last line of a terminal, drawn over and over. It makes way for other text. Any thread may use it.
final class StatusLine: Sendable {
    static let shared: StatusLine = StatusLine(.standardError)

    private struct State {
        var drawnWidth: Int = 0
        var interruptions: Int = 0
    }

    private let file: File
    private let state: Locked<State> = Locked(State())

    init(_ file: File) { self.file = file }

    /// Shows `text`, which is cut short of the last column: a line that wrapped could not be drawn over.
    func show(_ text: DisplayText) {
        var fitted: Substring = text.string[...]
        let room: Int = (file.columns ?? 80) - 1
        while fitted.displayWidth > room { fitted.removeLast() }
        state.withLock { state in
            guard state.interruptions == 0 else { return }
            try? file.write(Array(("\r" + fitted.padded(to: state.drawnWidth)).utf8))
            state.drawnWidth = max(state.drawnWidth, fitted.displayWidth)
        }
    }

    /// Uses spaces, which even a dumb terminal understands.
    func erase() {
        state.withLock { state in
            if state.drawnWidth > 0 { try? file.write(Array("\r\("".padded(to: state.drawnWidth))\r".utf8)) }
            state.drawnWidth = 0
        }
    }

    /// Keeps the line away while `body` writes or asks something.
    func hidden<Result>(_ body: () throws -> Result) rethrows -> Result {
        state.withLock { $0.interruptions += 1 }
        defer { state.withLock { $0.interruptions -= 1 } }
        erase()
        return try body()
    }
}
