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
    private let alsoAsGnuPG: Bool
    /// The text hashes as GnuPG has them. They branch off at the first CR that could make a difference.
    private var trimmedHashes: [Method: Hash]?
    private var trimmer: CarriageReturnTrimmer = CarriageReturnTrimmer()

    /// Methods with an unknown algorithm are left out. `alsoAsGnuPG` adds its reading of a detached text signature.
    init(_ methods: [Method], alsoAsGnuPG: Bool = false, to next: any Sink) throws {
        self.next = next
        self.alsoAsGnuPG = alsoAsGnuPG
        hasText = methods.contains(where: \.isText)
        for method in methods where method.algorithm.isSupported {
            hashes[method] = try method.algorithm.start().update(method.salt)
        }
    }

    /// The state of a hash, once the stream is finished.
    subscript(method: Method) -> Hash? { hashes[method] }

    /// Every hash that a signature of this method may be over.
    func readings(for method: Method) -> [Hash] { [hashes[method], trimmedHashes?[method]].compactMap { $0 } }

    func write(_ block: Block) throws {
        let text: Block = hasText ? lineEnds.convert(block) : block
        if hasText, alsoAsGnuPG { try hashTrimmed(text) }
        for (method, hash) in hashes { hash.update(method.isText ? text : block) }
        try next.write(block)
    }

    func finish() throws { try next.finish() }

    private func hashTrimmed(_ text: Block) throws {
        if trimmedHashes == nil, CarriageReturnTrimmer.mayChange(text) {
            trimmedHashes = try hashes.filter { $0.key.isText && $0.key.salt.isEmpty }.mapValues(Hash.init(continuing:))
        }
        guard let trimmedHashes else { return }
        trimmer.convert(text) { piece in
            for hash in trimmedHashes.values { hash.update(piece) }
        }
    }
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
