/// A size that prints as people read it: "512 MiB", "1.5 GiB".
package struct ByteCount: CustomStringConvertible {
    private let bytes: Int

    package init(_ bytes: Int) { self.bytes = bytes }

    package var description: String {
        guard bytes >= 1024 else { return bytes == 1 ? "1 byte" : "\(bytes) bytes" }
        let units: [String] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]
        let power: Int = (Int.bitWidth - 1 - bytes.leadingZeroBitCount) / 10
        let tenths = Int((Double(bytes) / Double(1 << (10 * power)) * 10).rounded())
        let fraction: String = tenths.isMultiple(of: 10) ? "" : ".\(tenths % 10)"
        return "\(tenths / 10)\(fraction) \(units[power - 1])"
    }
}
