/// Text, an empty line, and signature lines (c2sp.org/signed-note). Reading it verifies nothing.
package struct SignedNote: Sendable, Equatable {
    private struct Signature: Sendable, Equatable {
        let name: Line
        /// The key ID, then the signature.
        let bytes: [UInt8]
    }

    static let dash: String = "\u{2014} "
    private static let mostSignatures: Int = 100
    /// Room for that many post-quantum signatures.
    package static let sizeLimit: Int = 1 << 20

    /// As it was read, with every signature.
    package let bytes: [UInt8]
    /// With its last line feed.
    package let text: [UInt8]
    private let signatures: [Signature]

    package init(_ bytes: [UInt8]) throws(ProofError) {
        guard bytes.count <= Self.sizeLimit else { throw .malformed(.note, "it is too long") }
        guard String(validating: bytes, as: UTF8.self) != nil, bytes.allSatisfy({ $0 >= .space || $0 == .lineFeed })
        else { throw .malformed(.note, "it is not UTF-8, or has a control character") }
        guard let gap = bytes[...].emptyLines.last, let lines = bytes.dropFirst(gap + 1).lines else {
            throw .malformed(.note, "it does not end in an empty line and whole signature lines")
        }
        guard lines.count <= Self.mostSignatures else {
            throw .malformed(.note, "it has more than \(Self.mostSignatures) signatures")
        }
        self.bytes = bytes
        text = Array(bytes[..<gap])
        signatures = try lines.map(Self.signature)
    }

    /// False if no line names the key. A line that does, and does not hold, spoils the whole note.
    package func isSigned(by key: VerifierKey) throws(ProofError) -> Bool {
        let named: [Signature] = signatures.filter {
            $0.name.elementsEqual(key.name.utf8) && $0.bytes.starts(with: key.id)
        }
        guard named.allSatisfy({ key.verifies(Array($0.bytes.dropFirst(key.id.count)), of: text) }) else {
            throw .badSignature(by: key.label)
        }
        return !named.isEmpty
    }

    private static func signature(_ line: Line) throws(ProofError) -> Signature {
        guard let words = line.after(dash)?.split(separator: .space, maxSplits: 1, omittingEmptySubsequences: false),
            words.count == 2, VerifierKey.isName(words[0].string), let bytes = words[1].decodedBase64, bytes.count > 4
        else { throw .malformed(.note, "a signature line is not a dash, a name and base64") }
        return Signature(name: words[0], bytes: bytes)
    }
}
