import CCompression
import Primitives
import TestSupport

/// The first byte chooses the format and how the rest is cut into blocks. ISA-L must read that as zlib does.
func checkInflating(_ input: [UInt8]) throws {
    guard let choice = input.first else { return }
    let (format, largest): (Decompressor.Format, Int) = (choice & 1 == 0 ? .deflate : .zlib, 1 << (choice >> 1 & 15))
    try require(Decompressor.Inflater.isal.isAvailable, "ISA-L is installed")
    let results: [[UInt8]?] = try Decompressor.Inflater.allCases.map { inflater in
        try unlessRefused {
            let source = BufferedSource(ChoppedSource(Array(input.dropFirst()), largest: largest))
            return try Decompressor(format, from: source, by: inflater).collect(limit: 1 << 30)?.array
        } ?? nil
    }
    try require(results[0] == nil || results[0] == results[1], "ISA-L reads what zlib reads, and to the same bytes")
    guard results[0] == nil, results[1] != nil else { return }
    let reason = zlibsComplaint(about: Array(input.dropFirst()), hasHeader: format == .zlib)
    try require(reason.hasSuffix(" set"), "ISA-L refuses what zlib refuses, except a Huffman code with unused words")
}

private func zlibsComplaint(about input: [UInt8], hasHeader: Bool) -> String {
    var (input, output, stream) = (input, [UInt8](repeating: 0, count: 1 << 16), z_stream())
    return withUnsafeMutablePointer(to: &stream) { stream in
        inflateInit2_(stream, hasHeader ? MAX_WBITS : -MAX_WBITS, ZLIB_VERSION, Int32(MemoryLayout<z_stream>.size))
        defer { inflateEnd(stream) }
        input.withUnsafeMutableBufferPointer { input in
            (stream.pointee.next_in, stream.pointee.avail_in) = (input.baseAddress, UInt32(input.count))
            output.withUnsafeMutableBufferPointer { output in
                repeat {
                    (stream.pointee.next_out, stream.pointee.avail_out) = (output.baseAddress, UInt32(output.count))
                } while inflate(stream, Z_NO_FLUSH) == Z_OK
            }
        }
        return stream.pointee.msg.map { String(cString: $0) } ?? ""
    }
}

/// Stored, fixed and dynamic blocks, with and without zlib's frame.
func inflatingSeeds(files _: [[UInt8]]) -> [[UInt8]] {
    let text = (0..<300).flatMap { "line \($0 * $0 % 97), ".bytes }
    return [(text, 9), (text, 0), (text, 1), (text, 4), ("hello, hello".bytes, 6), ([], 6)].flatMap { plain, level in
        var count = compressBound(uLong(plain.count))
        var framed = [UInt8](repeating: 0, count: Int(count))
        compress2(&framed, &count, plain, uLong(plain.count), Int32(level))
        let whole = framed.prefix(Int(count))
        return [[31] + whole, [5] + whole, [30] + whole.dropFirst(2).dropLast(4), [0] + whole.dropFirst(2).dropLast(4)]
    }
}
