import Primitives

// C2SP's formats are lines of bytes. They are never compared as strings, which would take equivalent Unicode as equal.

typealias Line = ArraySlice<UInt8>

extension UInt8 {
    static let lineFeed: UInt8 = 0x0A
    static let space: UInt8 = 0x20
}

extension Collection<UInt8> {
    var string: String { String(decoding: self, as: UTF8.self) }

    var decodedBase64: [UInt8]? { Base64.standard.decode(string) }

    /// The number, if the bytes are digits alone without leading zeros.
    var decimal: Int? {
        guard count <= 19, let number = Int(string), number >= 0, String(number).utf8.elementsEqual(self) else {
            return nil
        }
        return number
    }

    /// Returns what follows `prefix`, or nil if the bytes do not start with it.
    func after(_ prefix: String) -> SubSequence? { starts(with: prefix.utf8) ? dropFirst(prefix.utf8.count) : nil }
}

extension ArraySlice<UInt8> {
    /// The lines without their line feeds, or nil if the last line has none.
    var lines: [Line]? {
        last == .lineFeed ? dropLast().split(separator: .lineFeed, omittingEmptySubsequences: false) : nil
    }

    /// The positions of the empty lines, not counting one at the very start.
    var emptyLines: some BidirectionalCollection<Int> {
        indices.dropFirst().lazy.filter { self[$0] == .lineFeed && self[$0 - 1] == .lineFeed }
    }
}

extension [UInt8] {
    init(lines: [String]) {
        self = []
        for line in lines {
            append(contentsOf: line.utf8)
            append(.lineFeed)
        }
    }

    var base64: String { Base64.standard.encode(self) }
}
