/// Why compressed data could not be read.
package enum DecompressionError: Error, Equatable, CustomStringConvertible {
    case damaged, truncated

    package var description: String {
        switch self {
        case .damaged: "the compressed data is damaged"
        case .truncated: "the compressed data is cut short"
        }
    }
}

/// The contents of one compressed stream. What follows the stream's end is left in the source.
/// Memory is constant, but the output may be vastly longer than the input: the caller sets the limit.
package final class Decompressor: Source {
    package enum Format: Sendable, CaseIterable {
        /// RFC 1951, with a window of any size.
        case deflate
        /// RFC 1950.
        case zlib
        case bzip2
    }

    private enum State {
        case reading(any Expander)
        case ended
        case failed(any Error)
    }

    private let source: BufferedSource
    private var state: State

    package init(_ format: Format, from source: BufferedSource) throws {
        self.source = source
        state = .reading(try format == .bzip2 ? Bzip2Expander() : ZlibExpander(hasHeader: format == .zlib))
    }

    package func next() throws -> Block? {
        switch state {
        case .ended: return nil
        case .failed(let error): throw error
        case .reading(let expander):
            do {
                let block = try Block(capacity: Block.preferredSize) { try fill($0, with: expander) }
                return block.isEmpty ? nil : block
            } catch {
                state = .failed(error)
                throw error
            }
        }
    }

    /// Fills all of `output` unless the stream ends, so that input in crumbs does not cost a buffer for each.
    private func fill(_ output: MutableBytePointer, with expander: any Expander) throws -> Int {
        var count: Int = 0
        while count < output.count, case .reading = state {
            // At the source's end the library may still hold output.
            let input: Block = try source.next(upTo: Block.preferredSize) ?? []
            let step: ExpansionStep = try input.withPointer { try expander.expand($0, into: output.dropFirst(count)) }
            source.unread(input.dropFirst(step.read))
            count += step.written
            if step.isLast {
                state = .ended
            } else if step.read == 0 && step.written == 0 {
                throw input.isEmpty ? DecompressionError.truncated : DecompressionError.damaged
            }
        }
        return count
    }
}
