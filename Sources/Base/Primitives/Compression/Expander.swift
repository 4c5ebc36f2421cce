import CCompression

/// A decompression library's state. Its windows hold plaintext, and are wiped when it goes.
protocol Expander: AnyObject {
    /// Goes on until the input, the room or the stream ends. Neither buffer is longer than a block.
    func expand(_ input: BytePointer, into output: MutableBytePointer) throws -> ExpansionStep
}

struct ExpansionStep {
    let read: Int
    let written: Int
    let isLast: Bool
}

final class ZlibExpander: Expander {
    /// The library remembers the address.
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
        return ExpansionStep(
            read: input.count - Int(stream.pointee.avail_in), written: output.count - Int(stream.pointee.avail_out),
            isLast: status == Z_STREAM_END)
    }
}

final class Bzip2Expander: Expander {
    /// The library remembers the address.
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
        return ExpansionStep(
            read: input.count - Int(stream.pointee.avail_in), written: output.count - Int(stream.pointee.avail_out),
            isLast: status == BZ_STREAM_END)
    }
}
