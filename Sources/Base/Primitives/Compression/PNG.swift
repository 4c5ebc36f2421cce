import CCompression

/// Writes the simplest kind of PNG image (RFC 2083).
package enum PNG {
    private static let signature: [UInt8] = [0x89, 0x50, 0x4E, 0x47, 0x0D, 0x0A, 0x1A, 0x0A]

    /// Encodes a black and white image. Each of `lines` has a bit for each pixel, which is set for white.
    package static func bilevel(_ lines: [[UInt8]], width: Int) throws(CryptoError) -> [UInt8] {
        let unfiltered: [UInt8] = lines.flatMap { [0] + $0 }
        var count: uLongf = compressBound(uLong(unfiltered.count))
        var compressed = [UInt8](repeating: 0, count: Int(count))
        guard compress(&compressed, &count, unfiltered, uLong(unfiltered.count)) == Z_OK else {
            throw .library("zlib cannot compress")
        }
        // The image is one bit deep, grey and not interlaced, with the default compression and filtering.
        let header: [UInt8] = width.bigEndianBytes(4) + lines.count.bigEndianBytes(4) + [1, 0, 0, 0, 0]
        return signature + chunk("IHDR", header) + chunk("IDAT", Array(compressed.prefix(Int(count))))
            + chunk("IEND", [])
    }

    private static func chunk(_ type: String, _ data: [UInt8]) -> [UInt8] {
        let checked: [UInt8] = Array(type.utf8) + data
        return data.count.bigEndianBytes(4) + checked + crc32(0, checked, uInt(checked.count)).bigEndianBytes(4)
    }
}
