import Primitives

/// A key for each of one sender's frames. Each step wipes the state before it, so no earlier key can be found again.
struct Chain {
    /// The number of the frame that the next key is for.
    private(set) var position: UInt64
    private var state: SecretBytes

    init(_ seed: SecretBytes, from position: UInt64 = 0) {
        state = seed
        self.position = position
    }

    mutating func next() throws -> SecretBytes {
        guard position < .max else { throw FrameError.tooFarAhead }
        let key: SecretBytes = try state.key(for: "message key", position.bigEndianBytes(8))
        state = try state.key(for: "chain step")
        position += 1
        return key
    }
}

/// The receiving end of a chain. A frame is taken once, because its key is gone afterwards.
struct ReplayWindow {
    /// How many frames may be missing before one that is taken.
    static let gapLimit: UInt64 = 1000

    private var chain: Chain
    /// How far behind the highest number a late frame may lie, counting that number. With 1, numbers must rise.
    private let width: UInt64
    private var skipped: [UInt64: SecretBytes] = [:]

    init(_ chain: Chain, width: UInt64) {
        self.chain = chain
        self.width = width
    }

    /// Lends `authenticate` the key of frame `number`. The window moves only if that returns.
    mutating func take<Value>(_ number: UInt64, _ authenticate: (SecretBytes) throws -> Value) throws -> Value {
        var moved: ReplayWindow = self
        let value: Value = try authenticate(moved.removeKey(number))
        self = moved
        return value
    }

    private mutating func removeKey(_ number: UInt64) throws -> SecretBytes {
        guard number >= chain.position else {
            guard let key = skipped.removeValue(forKey: number) else { throw FrameError.replayed }
            return key
        }
        guard number - chain.position <= Self.gapLimit else { throw FrameError.tooFarAhead }
        skipped = skipped.filter { number - $0.key < width }
        while chain.position < number {
            let position: UInt64 = chain.position
            let key: SecretBytes = try chain.next()
            if number - position < width { skipped[position] = key }
        }
        return try chain.next()
    }
}
