import Primitives

/// Bounds what all the compressed layers of one message may expand to. By default the bound grows with the input,
/// so that a large and very compressible backup opens, while a small message of nested layers or BZip2 cannot fill a disk.
final class DecompressionBudget {
    private static let allowance: Int = 1 << 30
    /// Deflate cannot expand by more than 1032 to 1.
    private static let ratio: Int = 1100

    private let counts: Locked<(compressed: Int, expanded: Int)> = Locked((0, 0))
    private var layers: Int = 0

    /// The expansion of `body`, which throws once it passes the budget.
    func metering(_ body: any Source, as format: Decompressor.Format, limit: Int?) throws -> any Source {
        layers += 1
        // Only the outermost layer is input. An inner one would pay for itself with what was already expanded.
        let input: any Source =
            layers > 1 ? body : Meter(body) { [counts] count in counts.withLock { $0.compressed += count } }
        return Meter(try Decompressor(format, from: BufferedSource(input))) { [counts] count in
            try counts.withLock {
                $0.expanded += count
                try Limit.decompressedSize(limit ?? Self.allowance + Self.ratio * $0.compressed).check($0.expanded)
            }
        }
    }
}

private final class Meter: Source {
    private let upstream: any Source
    private let count: (Int) throws -> Void

    init(_ upstream: any Source, count: @escaping (Int) throws -> Void) {
        self.upstream = upstream
        self.count = count
    }

    func next() throws -> Block? {
        guard let block = try upstream.next() else { return nil }
        try count(block.count)
        return block
    }
}
