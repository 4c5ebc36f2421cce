import Platform
import Primitives

/// Shows how far long work has come: bytes, rate and time left. Work that takes less than half a second shows nothing.
/// Any thread may use it.
package final class ProgressMeter: Sendable {
    private static let delay: Duration = .milliseconds(500)
    private static let interval: Duration = .milliseconds(200)

    private struct State {
        let now: () -> Duration
        var isShown: Bool
        var started: Duration?
        var nextDrawing: Duration = ProgressMeter.delay
        var done: Int = 0
    }

    private let total: Int?
    private let line: StatusLine
    private let state: Locked<State>

    /// Shows nothing unless standard error is a terminal.
    package convenience init(total: Int?) { self.init(total: total, isShown: File.standardError.isTerminal) }

    init(total: Int?, isShown: Bool, line: StatusLine = .shared, now: @escaping () -> Duration = { MonotonicClock.now })
    {
        self.total = total
        self.line = line
        state = Locked(State(now: now, isShown: isShown))
    }

    /// Returns a source whose bytes count as done. Reading it draws nothing.
    package func counting(_ source: any Source) -> any Source { CountedSource(source, by: self) }

    /// Draws the line, if that is due.
    package func draw(label: @autoclosure () -> DisplayText) {
        state.withLock { state in
            guard state.isShown else { return }
            let moment: Duration = state.now()
            let elapsed: Duration = moment - (state.started ?? moment)
            state.started = state.started ?? moment
            guard elapsed >= state.nextDrawing else { return }
            state.nextDrawing = elapsed + Self.interval
            line.show("\(label())  \(report(done: state.done, after: elapsed / .seconds(1)))")
        }
    }

    /// Erases the line for good.
    package func stop() {
        state.withLock { state in
            if state.isShown { line.erase() }
            state.isShown = false
        }
    }

    fileprivate func advance(by count: Int) { state.withLock { $0.done += count } }

    private func report(done: Int, after seconds: Double) -> DisplayText {
        let rate = Double(done) / seconds
        let speed = "\(ByteCount(Int(rate)))/s"
        guard let total, total >= done, done > 0 else { return "\(ByteCount(done))  \(speed)" }
        let percent = Int(Double(done) / Double(total) * 100)
        let left: String = Self.clockTime(Int(min(Double(total - done) / rate, 1e9).rounded(.up)))
        return "\(ByteCount(done)) of \(ByteCount(total)) (\(percent)%)  \(speed)  \(left) left"
    }

    /// Formats a duration as `0:07` or `1:02:03`.
    private static func clockTime(_ seconds: Int) -> String {
        func field(_ number: Int) -> String { number < 10 ? ":0\(number)" : ":\(number)" }
        let front: String = seconds < 3600 ? "\(seconds / 60)" : "\(seconds / 3600)" + field(seconds / 60 % 60)
        return front + field(seconds % 60)
    }
}

private final class CountedSource: Source {
    private let source: any Source
    private let meter: ProgressMeter

    init(_ source: any Source, by meter: ProgressMeter) {
        self.source = source
        self.meter = meter
    }

    func next() throws -> Block? {
        let block: Block? = try source.next()
        meter.advance(by: block?.count ?? 0)
        return block
    }
}

/// Passes a source on, and shows its progress on a meter of its own. One thread may read while another calls `stop`.
package final class Progress: Source {
    private let source: any Source
    private let label: DisplayText
    private let meter: ProgressMeter

    /// Shows nothing unless standard error is a terminal, nor while the input is being typed.
    package convenience init(_ source: FileSource, label: DisplayText) {
        let isShown: Bool = File.standardError.isTerminal && !source.file.isTerminal
        self.init(source, label: label, meter: ProgressMeter(total: source.size, isShown: isShown))
    }

    init(_ source: any Source, label: DisplayText, meter: ProgressMeter) {
        self.source = meter.counting(source)
        self.label = label
        self.meter = meter
    }

    deinit { stop() }

    package func next() throws -> Block? {
        var block: Block?
        defer { if block == nil { stop() } else { meter.draw(label: label) } }
        block = try source.next()
        return block
    }

    /// Erases the line for good. The source's end or error does so too; call this when a later stage fails.
    package func stop() { meter.stop() }
}
