import Primitives

/// Passes a stream on, and throws `notText` where it is not UTF-8 (RFC 3629), as signed text must be (RFC 9580, 5.2.4).
package final class UTF8Check: Sink {
    private let next: any Sink
    private var text: UTF8Stream = UTF8Stream()

    package init(_ next: any Sink) { self.next = next }

    package func write(_ block: Block) throws {
        guard text.characters(adding: block) != nil else { throw OpenPGPError.notText }
        try next.write(block)
    }

    package func finish() throws {
        guard text.isBetweenCharacters else { throw OpenPGPError.notText }
        try next.finish()
    }
}
