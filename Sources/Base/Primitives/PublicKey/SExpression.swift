import CGcrypt

/// An argument of libgcrypt's public-key functions, kept as the pieces of its canonical encoding.
struct SExpression: Sendable {
    private let pieces: [any ByteString]

    /// Makes `(name children...)`.
    init(_ name: String, _ children: [SExpression]) {
        self.init(name, pieces: children.flatMap(\.pieces))
    }

    /// Makes `(name atoms...)`. No atom may be empty.
    init(_ name: String, atoms: any ByteString...) {
        self.init(name, pieces: atoms.flatMap(Self.atom))
    }

    init(_ name: String, _ number: BigNumber) { self.init(name, atoms: number.secret()) }
    init(_ name: String, word: String) { self.init(name, atoms: Array(word.utf8)) }

    private init(_ name: String, pieces: [any ByteString]) {
        self.pieces = [Array("(\(name.utf8.count):\(name)".utf8)] + pieces + [Array(")".utf8)]
    }

    /// Wraps a number that is to be signed, verified or encrypted without further padding.
    static func data(_ value: BigNumber) -> SExpression {
        SExpression("data", [SExpression("flags", word: "raw"), SExpression("value", value)])
    }

    private static func atom(_ bytes: any ByteString) -> [any ByteString] { [Array("\(bytes.count):".utf8), bytes] }

    /// libgcrypt treats the numbers as secrets only if it parses them from memory that it knows as secure.
    fileprivate func withParsed<Result>(isSecret: Bool = false, _ body: (gcry_sexp_t?) throws -> Result) throws
        -> Result
    {
        Libraries.startGcrypt()
        let text = SecretBytes(joining: pieces)
        guard let copy = isSecret ? gcry_malloc_secure(text.count) : gcry_malloc(text.count) else {
            UnrecoverableError.outOfMemory.terminate()
        }
        defer { gcry_free(copy) }
        text.withPointer { copy.copyMemory(from: $0.start, byteCount: $0.count) }
        var parsed: gcry_sexp_t?
        try check(gcry_sexp_new(&parsed, copy, text.count, 0))
        defer { gcry_sexp_release(parsed) }
        return try body(parsed)
    }
}

/// A key as libgcrypt takes it. libgcrypt trusts its arguments, so every number here has been checked before.
struct GcryptKey: Sendable {
    /// The named numbers that an operation gives back.
    final class Answer {
        fileprivate var handle: gcry_sexp_t?

        deinit { gcry_sexp_release(handle) }

        func number(_ name: String) throws(CryptoError) -> BigNumber {
            let list: gcry_sexp_t? = gcry_sexp_find_token(handle, name, 0)
            defer { gcry_sexp_release(list) }
            guard let number = gcry_sexp_nth_mpi(list, 1, Int32(GCRYMPI_FMT_USG.rawValue)) else {
                throw .library("its answer lacks \(name)")
            }
            return BigNumber(owning: number)
        }
    }

    private typealias Operation = (UnsafeMutablePointer<gcry_sexp_t?>?, gcry_sexp_t?, gcry_sexp_t?) -> gcry_error_t

    private let algorithm: String
    /// The name that the user sees if libgcrypt has disabled the algorithm.
    private let name: String
    private let key: SExpression
    private let isSecret: Bool

    init(public algorithm: String, named name: String, _ parameters: [SExpression]) {
        (self.algorithm, self.name, isSecret) = (algorithm, name, false)
        key = SExpression("public-key", [SExpression(algorithm, parameters)])
    }

    init(secret algorithm: String, named name: String, _ parameters: [SExpression]) {
        (self.algorithm, self.name, isSecret) = (algorithm, name, true)
        key = SExpression("private-key", [SExpression(algorithm, parameters)])
    }

    /// Makes a new key pair. The answer holds its public and its secret numbers.
    static func generate(_ algorithm: String, named name: String, _ parameters: [SExpression]) throws -> Answer {
        let answer = Answer()
        let status: gcry_error_t = try SExpression("genkey", [SExpression(algorithm, parameters)]).withParsed {
            gcry_pk_genkey(&answer.handle, $0)
        }
        try check(terminateIfDisabled(name, status))
        return answer
    }

    func verify(_ signature: [SExpression], of value: BigNumber) throws -> Bool {
        try SExpression("sig-val", [SExpression(algorithm, signature)]).withParsed { signature in
            try SExpression.data(value).withParsed { data in
                let status: gcry_error_t = try key.withParsed { gcry_pk_verify(signature, data, $0) }
                return gcry_err_code(status) != GPG_ERR_BAD_SIGNATURE && terminateIfDisabled(name, status) == 0
            }
        }
    }

    func sign(_ data: SExpression) throws -> Answer { try run(gcry_pk_sign, on: data) }

    func encrypt(_ value: BigNumber) throws -> Answer { try run(gcry_pk_encrypt, on: .data(value)) }

    /// Decrypts with blinding, and leaves the padding in place.
    func decrypt(_ ciphertext: [SExpression]) throws -> BigNumber {
        let fields: [SExpression] = [SExpression("flags", word: "raw"), SExpression(algorithm, ciphertext)]
        return try run(gcry_pk_decrypt, on: SExpression("enc-val", fields)).number("value")
    }

    private func run(_ operation: Operation, on input: SExpression) throws -> Answer {
        let answer = Answer()
        let status: gcry_error_t = try input.withParsed(isSecret: true) { input in
            try key.withParsed(isSecret: isSecret) { operation(&answer.handle, input, $0) }
        }
        try check(terminateIfDisabled(name, status))
        return answer
    }
}

/// libgcrypt's name for a public key: a SHA-1 digest of its numbers, whatever format they came in.
package enum Keygrip {
    package static func of(_ algorithm: String, integers: KeyValuePairs<String, [UInt8]>) -> [UInt8]? {
        // The integers are hashed as signed ones.
        of(
            algorithm,
            integers.map { SExpression($0.key, atoms: ($0.value.first ?? 0x80 < 0x80 ? [] : [0]) + $0.value) })
    }

    package static func of(point: [UInt8], on curve: String, flag: String?) -> [UInt8]? {
        let flags: [SExpression] = flag.map { [SExpression("flags", word: $0)] } ?? []
        return of("ecc", [SExpression("curve", word: curve)] + flags + [SExpression("q", atoms: point)])
    }

    private static func of(_ algorithm: String, _ parameters: [SExpression]) -> [UInt8]? {
        try? SExpression("public-key", [SExpression(algorithm, parameters)]).withParsed { key in
            var digest = [UInt8](repeating: 0, count: 20)
            return gcry_pk_get_keygrip(key, &digest) == nil ? nil : digest
        }
    }
}

/// A natural number in libgcrypt's memory, for checking key material. It stays within one call on one thread.
/// A modulus of zero ends the process, so callers check ranges first.
final class BigNumber {
    let handle: gcry_mpi_t?

    /// Takes over a number that libgcrypt made.
    init(owning handle: gcry_mpi_t?) { self.handle = handle }

    /// Makes a number, which `fill` sets.
    convenience init(filling fill: (gcry_mpi_t?) -> Void) {
        Libraries.startGcrypt()
        self.init(owning: gcry_mpi_snew(0))
        fill(handle)
    }

    /// Reads big-endian bytes.
    convenience init(_ bytes: some ByteString) throws(CryptoError) {
        Libraries.startGcrypt()
        var handle: gcry_mpi_t?
        guard bytes.withPointer({ gcry_mpi_scan(&handle, GCRYMPI_FMT_USG, $0.start, $0.count, nil) }) == 0 else {
            throw .invalidKey
        }
        self.init(owning: handle)
        // Counting the bits drops leading zeros, which libgcrypt's division cannot handle.
        _ = bitCount
    }

    /// Returns the leftmost `limit` bits of a digest, as DSA and ECDSA take it (FIPS 186-4, 4.6 and 6.4).
    static func leftmost(_ limit: Int, bitsOf digest: [UInt8]) throws(CryptoError) -> BigNumber {
        let kept: ArraySlice<UInt8> = digest.prefix((limit + 7) / 8)
        let number = try BigNumber(kept)
        return BigNumber { gcry_mpi_rshift($0, number.handle, UInt32(max(0, 8 * kept.count - limit))) }
    }

    deinit { gcry_mpi_release(handle) }

    var bitCount: Int { Int(gcry_mpi_get_nbits(handle)) }
    var size: Int { (bitCount + 7) / 8 }
    var isOdd: Bool { gcry_mpi_test_bit(handle, 0) != 0 }
    var isOne: Bool { bitCount == 1 }

    /// The number minus one. The number must be positive.
    var predecessor: BigNumber { BigNumber { gcry_mpi_sub_ui($0, handle, 1) } }

    func isPositive(below limit: BigNumber) -> Bool { bitCount > 0 && self < limit }

    /// Whether the number lies in 2...p - 2: an element modulo `p` other than those of order one and two.
    func isNontrivial(modulo p: BigNumber) -> Bool { bitCount > 1 && self < p.predecessor }

    func power(_ exponent: BigNumber, modulo modulus: BigNumber) -> BigNumber {
        BigNumber { gcry_mpi_powm($0, handle, exponent.handle, modulus.handle) }
    }

    /// Returns nil if the number shares a factor with `modulus`, which must be odd and above one.
    func inverse(modulo modulus: BigNumber) -> BigNumber? {
        let reduced: BigNumber = self % modulus
        let inverse = BigNumber { _ = gcry_mpi_invm($0, reduced.handle, modulus.handle) }
        return (inverse * reduced % modulus).isOne ? inverse : nil
    }

    /// Returns the number in big-endian bytes, with zeros in front to fill `width` bytes.
    func secret(width: Int = 1) -> SecretBytes {
        let count: Int = size
        return SecretBytes(count: max(width, count)) { output in
            _ = gcry_mpi_print(GCRYMPI_FMT_USG, output.dropFirst(output.count - count).start, count, nil, handle)
        }
    }

    /// Returns what `secret(width:)` does, for a number that is public.
    func bytes(width: Int = 1) -> [UInt8] { [UInt8](revealing: secret(width: width)) }

    static func * (left: BigNumber, right: BigNumber) -> BigNumber {
        BigNumber { gcry_mpi_mul($0, left.handle, right.handle) }
    }

    static func % (number: BigNumber, modulus: BigNumber) -> BigNumber {
        BigNumber { gcry_mpi_mod($0, number.handle, modulus.handle) }
    }
}

extension BigNumber: Comparable {
    static func == (left: BigNumber, right: BigNumber) -> Bool { gcry_mpi_cmp(left.handle, right.handle) == 0 }
    static func < (left: BigNumber, right: BigNumber) -> Bool { gcry_mpi_cmp(left.handle, right.handle) < 0 }
}
