import Primitives

/// Cuts piped input into lines, however it arrives.
struct LineSplitter {
    private let limit: Int
    /// Nil within a line that is already too long.
    private var partial: Block? = []

    init(limit: Int) { self.limit = limit }

    /// No bytes mean the end, where a last line needs no line ending.
    mutating func split(_ bytes: Block) -> [ConversationInput] {
        guard !bytes.isEmpty else { return (partial?.isEmpty == true ? [] : [endLine()]) + [.end] }
        var lines: [ConversationInput] = []
        var rest: Block = bytes
        while let end = rest.position(of: 0x0A) {
            extend(by: rest.prefix(end))
            lines.append(endLine())
            rest = rest.dropFirst(end + 1)
        }
        extend(by: rest)
        return lines
    }

    /// There is room for a carriage return beyond the limit.
    private mutating func extend(by bytes: Block) {
        partial = partial.flatMap { $0.count + bytes.count - 1 <= limit ? Block(joining: [$0, bytes]) : nil }
    }

    private mutating func endLine() -> ConversationInput {
        defer { partial = [] }
        guard let line = partial?.dropLast(partial?.last == 0x0D ? 1 : 0), line.count <= limit else { return .tooLong }
        return .line(SecretBytes(line))
    }
}
