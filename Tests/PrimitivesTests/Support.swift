import Primitives
import TestSupport

/// The bytes 0, 1, 2 and so on.
func counting(_ count: Int) -> [UInt8] { (0..<count).map { UInt8(truncatingIfNeeded: $0) } }

func zeros(_ count: Int) -> [UInt8] { [UInt8](repeating: 0, count: count) }

/// The largest number of `count` bytes.
func allOnes(_ count: Int) -> [UInt8] { [UInt8](repeating: 0xFF, count: count) }

func secret(hex text: String) -> SecretBytes { SecretBytes(hex(text)) }

/// `bytes` in seeded, uneven parts.
func chopped(_ bytes: [UInt8], seed: UInt64, largest: Int) -> [Block] {
    Array(AnyIterator(ChoppedSource(bytes, seed: seed, largest: largest).next))
}
