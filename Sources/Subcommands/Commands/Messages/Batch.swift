import CommandSupport
import Platform
import Primitives
import Terminal

/// The files of a command that is given `--each`. They are worked on side by side, and reported in their order.
struct Batch {
    /// A file, and why it has failed, if it has.
    struct Entry: Sendable {
        var names: FileNames
        var size: Int = 0
        /// Whether the output exists, and `--force` lets it be replaced.
        var replaces: Bool = false
        var failure: Failure?
    }

    /// An output may need a temporary name, and `SignalCleanup` has room for twice as many.
    private static let mostWorkers: Int = 32
    private static let descriptorsPerWorker: Int = 6
    private static let descriptorsForStore: Int = 10

    private let operation: MessageOperation
    private let thread: OwnerThread
    private let entries: [Entry]

    /// `names` gives the files that belong to an argument, or throws to make it fail.
    init(_ operation: MessageOperation, _ context: Context, names: (String) throws -> FileNames) throws {
        self.operation = operation
        thread = context.mainThread
        var planner = BatchPlanner(operation, context)
        entries = try planner.entries(names: names)
    }

    /// Runs `prepare` once, unless no file is left to work on, and then the work that it returns for each file. That
    /// work reaches the store, the context and the user only through what is `Confined` to the main thread.
    ///
    /// `publish` gets all the entries at the end. If any has failed, this then throws.
    func run(
        _ prepare: () throws -> @Sendable (BatchFile) throws -> Void, publish: ([Entry]) throws -> Void = { _ in }
    ) throws {
        let work: (@Sendable (BatchFile) throws -> Void)? =
            entries.allSatisfy { $0.failure != nil } ? nil : try prepare()
        let width: Int = Self.width()
        let total: Int = entries.reduce(0) { $0 + min($1.size, Int.max - $0) }
        let meter = ProgressMeter(total: total)
        let files: [BatchFile] = entries.enumerated().map { index, entry in
            // The other files keep the cores busy, so only one with much of all the data gets threads for its stages.
            let isLarge: Bool = entry.size > total / min(max(width, 2), 4)
            return BatchFile(entry, index: index, meter, .system(sharedBy: width, withThreads: isLarge))
        }
        let outcomes: Locked<[Entry]> = Locked(entries)
        var (topics, finished): (Set<String>, Int) = ([], 0)
        thread.run(count: files.count, width: width) { index in
            do {
                if files[index].entry.failure == nil { try work?(files[index]) }
            } catch {
                let failure = Failure(error)
                outcomes.withLock { $0[index].failure = failure }
            }
        } finish: { index in
            finished += 1
            files[index].remarks.write(skipping: &topics)
            guard var failure = outcomes.withLock({ $0[index].failure }) else { return }
            failure.cause = "\(entries[index].names.input.shellQuoted): \(failure.cause)"
            if let hint = failure.hint, !topics.insert(hint).inserted { failure.hint = nil }
            failure.report()
        } tick: {
            meter.draw(label: "\(operation.label) \(finished)/\(files.count) files")
        }
        meter.stop()
        let ended: [Entry] = outcomes.withLock { $0 }
        try publish(ended)
        try summarize(ended.compactMap(\.failure?.status))
    }

    /// The exit code is the one that all failures share, or else the general one.
    private func summarize(_ failures: [ExitStatus]) throws(Failure) {
        let all: String = entries.count == 1 ? "1 file" : "\(entries.count) files"
        if let first = failures.first {
            throw Failure(failures.allSatisfy { $0 == first } ? first : .other, "\(failures.count) of \(all) failed")
        }
        if File.standardError.isTerminal { Console.error.note("\(operation.pastLabel) \(all).") }
    }

    /// Returns how many files to work on at once: one for each core, as far as the descriptors go.
    private static func width() -> Int {
        var width: Int = min(Resources.system.threads.cores, mostWorkers)
        while width > 1, (try? Headroom.checkDescriptors(descriptorsForStore + width * descriptorsPerWorker)) == nil {
            width /= 2
        }
        return width
    }
}

/// One file of a batch, as the thread that works on it sees it.
struct BatchFile: Sendable {
    let index: Int
    let remarks: Remarks
    let resources: Resources
    fileprivate let entry: Batch.Entry
    private let meter: ProgressMeter

    fileprivate init(_ entry: Batch.Entry, index: Int, _ meter: ProgressMeter, _ resources: Resources) {
        self.entry = entry
        self.index = index
        self.meter = meter
        self.resources = resources
        remarks = Remarks(naming: entry.names.input.shellQuoted)
    }

    var names: FileNames { entry.names }

    func input() throws -> any Source { meter.counting(try FileSource(path: names.input)) }

    func openPGPOutput(isArmored: Bool) throws -> OpenPGPOutput {
        try OpenPGPOutput(Output(path: names.output, replacing: entry.replaces, isPrivate: false), isArmored: isArmored)
    }

    func plaintextOutput() throws -> CheckedOutput { try CheckedOutput(path: names.output, replacing: entry.replaces) }
}
