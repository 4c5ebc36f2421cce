/// Collects lines that end in CR LF, or in LF alone, from the pieces in which they arrive.
struct LineReader {
    struct TooLong: Error {}

    private let limit: Int
    private var partial: [UInt8] = []

    init(limit: Int) { self.limit = limit }

    /// Takes bytes from `input` up to the end of a line. Nil once it has taken all without finding one.
    mutating func next(from input: inout ArraySlice<UInt8>) throws(TooLong) -> [UInt8]? {
        let piece: ArraySlice<UInt8> = input.prefix { $0 != 0x0A }
        guard partial.count + piece.count <= limit else { throw TooLong() }
        partial += piece
        input.removeFirst(piece.count)
        guard input.popFirst() != nil else { return nil }
        defer { partial = [] }
        return partial.dropLast(partial.last == 0x0D ? 1 : 0)
    }
}
