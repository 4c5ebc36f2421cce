import OpenPGP
import Primitives

extension InputReader.Section {
    /// Returns the section's packets, which for a cleartext signed message are its signatures.
    package func packets() throws -> (any Source, textSize: Int?) {
        switch self {
        case .packets(let source, _): return (source, nil)
        case .cleartext(let reader):
            var length = 0
            while let block = try reader.text.next() { length += block.count }
            return (try reader.signatures(), length)
        }
    }
}
