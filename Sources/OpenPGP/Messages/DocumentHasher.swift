import Primitives

/// Hashes a document for all its signatures at once, and passes it on. Signatures that hash alike share the work.
final class DocumentHasher: Sink {
    /// How one signature hashes.
    struct Method: Hashable {
        let algorithm: HashAlgorithm
        let isText: Bool
        let salt: [UInt8]
    }

    private let next: any Sink
    private var hashes: [Method: Hash] = [:]
    private let hasText: Bool
    private var lineEnds: CanonicalLineEnds = CanonicalLineEnds()

    /// Methods with an unknown algorithm are left out.
    init(_ methods: [Method], to next: any Sink) throws {
        self.next = next
        hasText = methods.contains(where: \.isText)
        for method in methods where method.algorithm.isSupported {
            hashes[method] = try method.algorithm.start().update(method.salt)
        }
    }

    /// The state of a hash, once the stream is finished.
    subscript(method: Method) -> Hash? { hashes[method] }

    func write(_ block: Block) throws {
        let text: Block = hasText ? lineEnds.convert(block) : block
        for (method, hash) in hashes { hash.update(method.isText ? text : block) }
        try next.write(block)
    }

    func finish() throws { try next.finish() }
}

extension Signature {
    var method: DocumentHasher.Method { .init(algorithm: hashAlgorithm, isText: type == .text, salt: Array(salt)) }
}

extension OnePassSignature {
    var method: DocumentHasher.Method { .init(algorithm: hashAlgorithm, isText: type == .text, salt: salt) }
}

extension SignatureDraft {
    var method: DocumentHasher.Method { .init(algorithm: hashAlgorithm, isText: type == .text, salt: salt) }
}
