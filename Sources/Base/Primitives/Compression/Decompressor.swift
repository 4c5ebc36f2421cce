import CCompression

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

/// The contents of one compressed stream. What follows the stream's end is left in the source.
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

/// A decompression library's state. Its windows hold plaintext, and are wiped when it is released.
private protocol Expander: AnyObject {
    /// Decompresses until the input, the output or the stream ends. Neither buffer is longer than a block.
    func expand(_ input: BytePointer, into output: MutableBytePointer) throws -> ExpansionStep
}

private typealias ExpansionStep = (read: Int, written: Int, isLast: Bool)

private final class ZlibExpander: Expander {
    /// The library keeps this address, so the structure must not move.
    private let stream: UnsafeMutablePointer<z_stream> = .allocate(capacity: 1)

    init(hasHeader: Bool) throws {
        stream.initialize(to: z_stream())
        stream.pointee.zalloc = { WipedHeap.allocate(Int($1) * Int($2)) }
        stream.pointee.zfree = { WipedHeap.release($1) }
        // The largest window reads what any smaller one wrote, such as PGP 2's 8 KiB.
        let windowBits: Int32 = hasHeader ? MAX_WBITS : -MAX_WBITS
        guard inflateInit2_(stream, windowBits, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size)) == Z_OK else {
            throw CryptoError.library("zlib did not start")
        }
    }

    deinit {
        inflateEnd(stream)
        stream.deallocate()
    }

    func expand(_ input: BytePointer, into output: MutableBytePointer) throws -> ExpansionStep {
        stream.pointee.next_in = UnsafeMutablePointer(mutating: input.start)
        stream.pointee.avail_in = UInt32(input.count)
        stream.pointee.next_out = output.start
        stream.pointee.avail_out = UInt32(output.count)
        let status: Int32 = inflate(stream, Z_NO_FLUSH)
        guard [Z_OK, Z_BUF_ERROR, Z_STREAM_END].contains(status) else { throw DecompressionError.damaged }
        return (
            read: input.count - Int(stream.pointee.avail_in), written: output.count - Int(stream.pointee.avail_out),
            isLast: status == Z_STREAM_END
        )
    }
}

private final class Bzip2Expander: Expander {
    /// The library keeps this address, so the structure must not move.
    private let stream: UnsafeMutablePointer<bz_stream> = .allocate(capacity: 1)

    init() throws {
        stream.initialize(to: bz_stream())
        stream.pointee.bzalloc = { WipedHeap.allocate(Int($1) * Int($2)) }
        stream.pointee.bzfree = { WipedHeap.release($1) }
        guard BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK else { throw CryptoError.library("libbz2 did not start") }
    }

    deinit {
        BZ2_bzDecompressEnd(stream)
        stream.deallocate()
    }

    func expand(_ input: BytePointer, into output: MutableBytePointer) throws -> ExpansionStep {
        stream.pointee.next_in = UnsafeMutableRawPointer(mutating: input.start).assumingMemoryBound(to: CChar.self)
        stream.pointee.avail_in = UInt32(input.count)
        stream.pointee.next_out = UnsafeMutableRawPointer(output.start).assumingMemoryBound(to: CChar.self)
        stream.pointee.avail_out = UInt32(output.count)
        let status: Int32 = BZ2_bzDecompress(stream)
        guard status == BZ_OK || status == BZ_STREAM_END else { throw DecompressionError.damaged }
        return (
            read: input.count - Int(stream.pointee.avail_in), written: output.count - Int(stream.pointee.avail_out),
            isLast: status == BZ_STREAM_END
        )
    }
}
