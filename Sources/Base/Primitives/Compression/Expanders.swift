import CCompression
import CISAL

/// A decompression library's state. Its windows hold plaintext, and are wiped when it is released.
protocol Expander: AnyObject {
    /// Decompresses until the input, the output or the stream ends. Neither buffer is longer than a block.
    func expand(_ input: BytePointer, into output: MutableBytePointer) throws -> ExpansionStep
}

typealias ExpansionStep = (read: Int, written: Int, isLast: Bool)

final class ZlibExpander: Expander {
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

final class ISALExpander: Expander {
    typealias State = UnsafeMutablePointer<inflate_state>

    struct Functions: Sendable {
        let start: @Sendable @convention(c) (State) -> Void
        let inflate: @Sendable @convention(c) (State) -> Int32
    }

    static let functions: Functions? = try? {
        let library = try SharedLibrary("libisal.so.2")
        return try Functions(start: library.function("isal_inflate_init"), inflate: library.function("isal_inflate"))
    }()

    private let functions: Functions
    private let state: State

    init(_ functions: Functions, hasChecksum: Bool) {
        guard let memory = WipedHeap.allocate(MemoryLayout<inflate_state>.size) else {
            UnrecoverableError.outOfMemory.terminate()
        }
        self.functions = functions
        memory.initializeMemory(as: UInt8.self, repeating: 0, count: MemoryLayout<inflate_state>.size)
        state = memory.bindMemory(to: inflate_state.self, capacity: 1)
        functions.start(state)
        state.pointee.crc_flag = UInt32(hasChecksum ? ISAL_ZLIB_NO_HDR_VER : ISAL_DEFLATE)
    }

    deinit { WipedHeap.release(state) }

    func expand(_ input: BytePointer, into output: MutableBytePointer) throws -> ExpansionStep {
        state.pointee.next_in = UnsafeMutablePointer(mutating: input.start)
        state.pointee.avail_in = UInt32(input.count)
        state.pointee.next_out = output.start
        state.pointee.avail_out = UInt32(output.count)
        guard functions.inflate(state) == ISAL_DECOMP_OK else { throw DecompressionError.damaged }
        return (
            read: input.count - Int(state.pointee.avail_in), written: output.count - Int(state.pointee.avail_out),
            isLast: state.pointee.block_state == ISAL_BLOCK_FINISH
        )
    }
}

final class Bzip2Expander: Expander {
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
