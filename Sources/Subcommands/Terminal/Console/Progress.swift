import Platform
import Primitives

/// Passes a source on, and shows how far long work has come: bytes, rate and time left. Work that takes less than
/// half a second shows nothing. One thread may read while another calls `stop`.
package final class Progress: Source {
    private static let delay: Duration = .milliseconds(500)
    private static let interval: Duration = .milliseconds(200)

    private let source: any Source
    private let label: DisplayText
    private let total: Int?
    private let line: StatusLine
    private let now: () -> Duration
    private var started: Duration?
    private var nextDrawing: Duration = Progress.delay
    private var done: Int = 0
    private let isShown: Locked<Bool>

    /// Shows nothing unless standard error is a terminal, nor while the input is being typed.
    package convenience init(_ source: FileSource, label: DisplayText) {
        self.init(
            source, label: label, total: source.size, isShown: File.standardError.isTerminal && !source.file.isTerminal)
    }

    init(
        _ source: any Source, label: DisplayText, total: Int?, isShown: Bool, line: StatusLine = .shared,
        now: @escaping () -> Duration = { MonotonicClock.now }
    ) {
        self.source = source
        self.label = label
        self.total = total
        self.isShown = Locked(isShown)
        self.line = line
        self.now = now
    }

    deinit { stop() }

    package func next() throws -> Block? {
        var block: Block?
        defer { if let block { advance(by: block.count) } else { stop() } }
        block = try source.next()
        return block
    }

    /// Erases the line for good. The source's end or error does so too; call this when a later stage fails.
    package func stop() {
        isShown.withLock { isShown in
            if isShown { line.erase() }
            isShown = false
        }
    }

    private func advance(by count: Int) {
        done += count
        isShown.withLock { isShown in
            guard isShown else { return }
            let moment: Duration = now()
            let elapsed: Duration = moment - (started ?? moment)
            started = started ?? moment
            guard elapsed >= nextDrawing else { return }
            nextDrawing = elapsed + Self.interval
            line.show(report(after: elapsed / .seconds(1)))
        }
    }

    private func report(after seconds: Double) -> DisplayText {
        let rate = Double(done) / seconds
        let speed = "\(ByteCount(Int(rate)))/s"
        guard let total, total >= done else { return "\(label)  \(ByteCount(done))  \(speed)" }
        let percent = Int(Double(done) / Double(total) * 100)
        let left: String = Self.clockTime(Int(min(Double(total - done) / rate, 1e9).rounded(.up)))
        return "\(label)  \(ByteCount(done)) of \(ByteCount(total)) (\(percent)%)  \(speed)  \(left) left"
    }

    /// Formats a duration as `0:07` or `1:02:03`.
    private static func clockTime(_ seconds: Int) -> String {
        func field(_ number: Int) -> String { number < 10 ? ":0\(number)" : ":\(number)" }
        let front: String = seconds < 3600 ? "\(seconds / 60)" : "\(seconds / 3600)" + field(seconds / 60 % 60)
        return front + field(seconds % 60)
    }
}
