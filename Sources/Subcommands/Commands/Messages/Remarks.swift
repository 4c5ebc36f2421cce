import CommandSupport
import OpenPGP
import Primitives
import Terminal

/// What a command says about one input, from any thread. For a single input it is written at once. For one of many, it
/// names the file and waits for `write`, so that the files speak in their order.
final class Remarks: Sendable {
    private enum Remark {
        case line(DisplayText)
        case note(DisplayText)
        case warning(DisplayText)
        case aboutKey(topic: String, write: @Sendable () -> Void)
    }

    /// The file's name, or nil for a command's only input.
    private let name: String?
    private let waiting: Locked<[Remark]> = Locked([])

    init(naming name: String? = nil) { self.name = name }

    func line(_ text: DisplayText) { add(.line(named(text))) }
    /// Adds a line that continues the one before it.
    func detail(_ text: DisplayText) { add(.line(text)) }
    func note(_ text: DisplayText) { add(.note(named(text))) }
    func warning(_ text: DisplayText) { add(.warning(named(text))) }

    /// Adds what is about a key and not about the file. It is written only for the first file that has this topic.
    func once(about topic: String, _ write: @escaping @Sendable () -> Void) {
        add(.aboutKey(topic: topic, write: write))
    }

    /// Writes what is waiting, except on the `topics` that were dealt with.
    func write(skipping topics: inout Set<String>) {
        let remarks: [Remark] = waiting.withLock { remarks in
            defer { remarks = [] }
            return remarks
        }
        for remark in remarks {
            switch remark {
            case .line(let text): Console.error.note(text)
            case .note(let text): Console.note(text)
            case .warning(let text): Console.warning(text)
            case .aboutKey(let topic, let write): if topics.insert(topic).inserted { write() }
            }
        }
    }

    private func named(_ text: DisplayText) -> DisplayText { name.map { "\($0): \(text)" } ?? text }

    private func add(_ remark: Remark) {
        waiting.withLock { $0.append(remark) }
        var topics: Set<String> = []
        if name == nil { write(skipping: &topics) }
    }
}

extension InputReader {
    /// Makes a reader that also takes a saved mail, and remarks on each kind of repair that it makes.
    convenience init(_ source: any Source, _ remarks: Remarks, _ resources: Resources) {
        self.init(source, threads: resources.threads) { ($0.isWarning ? remarks.warning : remarks.note)("\($0)") }
        readsMail = true
    }
}
