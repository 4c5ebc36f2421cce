/// The reason why compressed data could not be read.
package enum DecompressionError: Error, Equatable, CustomStringConvertible {
    case damaged, truncated

    package var description: String {
        switch self {
        case .damaged: "the compressed data is damaged"
        case .truncated: "the compressed data is cut short"
        }
    }
}

/// The contents of one compressed stream. Up to eight bytes that follow the stream's end may be taken from the source.
/// Memory is constant, but the output may be vastly longer than the input: the caller sets the limit.
package final class Decompressor: Source {
    package enum Format: Sendable, CaseIterable {
        /// Raw DEFLATE (RFC 1951), with a window of any size.
        case deflate
        /// DEFLATE with a header and a checksum (RFC 1950).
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

    /// The library that reads DEFLATE.
    package enum Inflater: Sendable, CaseIterable {
        case zlib
        /// Intel's ISA-L is more than twice as fast, but has to be loaded first.
        case isal

        /// The compressed size from which ISA-L repays its loading.
        static let threshold: Int = 64 << 10

        package var isAvailable: Bool { self == .zlib || ISALExpander.functions != nil }
    }

    /// Without an `inflater`, the length of the input chooses one.
    package init(_ format: Format, from source: BufferedSource, by inflater: Inflater? = nil) throws {
        self.source = source
        if format == .bzip2 {
            state = .reading(try Bzip2Expander())
        } else if try inflater.map({ $0 == .isal }) ?? (source.peek(Inflater.threshold).count == Inflater.threshold),
            let functions = ISALExpander.functions
        {
            if format == .zlib { try Self.skipHeader(in: source) }
            state = .reading(ISALExpander(functions, hasChecksum: format == .zlib))
        } else {
            state = .reading(try ZlibExpander(hasHeader: format == .zlib))
        }
    }

    /// zlib judges the header, since ISA-L would take any size of window.
    private static func skipHeader(in source: BufferedSource) throws {
        let header: Block = try source.read(2)
        guard header.count == 2 else { throw DecompressionError.truncated }
        let asksForDictionary: Bool = header[1] & 0x20 != 0
        guard !asksForDictionary else { throw DecompressionError.damaged }
        let expander = try ZlibExpander(hasHeader: true)
        _ = try Block(capacity: 1) { output in try header.withPointer { try expander.expand($0, into: output).written }
        }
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

    /// Fills all of `output` unless the stream ends, so that tiny input blocks do not cost a buffer each.
    private func fill(_ output: MutableBytePointer, with expander: any Expander) throws -> Int {
        var count = 0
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
