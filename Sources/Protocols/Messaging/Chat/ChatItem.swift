import Primitives

/// What one side of a chat tells the other, in order and once.
package enum ChatItem {
    case name(Name)
    /// For how many seconds the sender wants lines to be kept. Nil is not at all.
    case wish(Int?)
    /// With the lifetime that was agreed when it was sent.
    case line(Block, sent: Time, lifetime: Int?)
    case goodbye

    package init(_ bytes: Block) throws {
        var cursor = Cursor(bytes)
        switch try cursor.byte() {
        case 1: self = .name(try Name(reading: &cursor))
        case 2: self = .wish(try Self.lifetime(&cursor))
        case 3:
            let sent = Time(seconds: Int(clamping: try cursor.integer(UInt64.self)))
            let lifetime: Int? = try Self.lifetime(&cursor)
            self = .line(try cursor.line(), sent: sent, lifetime: lifetime)
        case 4: self = .goodbye
        default: throw FrameError.malformed
        }
        try cursor.finish()
    }

    package var encoded: Block {
        switch self {
        case .name(let name): return Block([1] + name.encoded)
        case .wish(let lifetime): return Block([2] + (lifetime ?? 0).bigEndianBytes(4))
        case .line(let text, let sent, let lifetime):
            let fields: [UInt8] = max(0, sent.seconds).bigEndianBytes(8) + (lifetime ?? 0).bigEndianBytes(4)
            return Block(joining: [[3] + fields, text])
        case .goodbye: return [4]
        }
    }

    private static func lifetime(_ cursor: inout Cursor) throws -> Int? {
        let seconds: Int = try cursor.length(width: 4)
        guard seconds == 0 || Keeping.lifetimes.contains(seconds) else { throw FrameError.malformed }
        return seconds == 0 ? nil : seconds
    }
}
