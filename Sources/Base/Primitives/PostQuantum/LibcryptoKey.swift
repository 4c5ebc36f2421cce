/// A key inside libcrypto, for one call on one thread. What the library has expanded it to is wiped on release.
final class LibcryptoKey {
    private let library: Libcrypto
    private let name: String
    private let publicKeySize: Int
    private let handle: Libcrypto.Handle

    private init(_ scheme: some PostQuantumScheme, making make: (Libcrypto) throws -> Libcrypto.Handle?) throws {
        guard scheme.isAvailable, let library = Libcrypto.shared else {
            UnrecoverableError.missingAlgorithm(scheme.rawValue).terminate()
        }
        guard let handle = try make(library) else { throw CryptoError.invalidKey }
        (self.library, self.handle, name, publicKeySize) = (library, handle, scheme.rawValue, scheme.publicKeySize)
    }

    convenience init(_ scheme: some PostQuantumScheme, publicKey: [UInt8]) throws {
        guard publicKey.count == scheme.publicKeySize else { throw CryptoError.invalidKey }
        try self.init(scheme) { $0.readPublicKey(nil, scheme.rawValue, nil, publicKey, publicKey.count) }
    }

    convenience init(_ scheme: some PostQuantumScheme, secretKey: SecretBytes) throws {
        guard secretKey.count == scheme.secretKeySize else { throw CryptoError.invalidKey }
        try self.init(scheme) { library in
            secretKey.withPointer { library.readSecretKey(nil, scheme.rawValue, nil, $0.start, $0.count) }
        }
    }

    convenience init(_ scheme: some PostQuantumScheme, seed: SecretBytes, ofSize size: Int) throws {
        guard seed.count == size else { throw CryptoError.invalidKey }
        try self.init(scheme) { library in
            let context: Libcrypto.Handle? = library.newContext(nil, scheme.rawValue, nil)
            defer { library.freeContext(context) }
            var key: Libcrypto.Handle?
            try Libcrypto.run(scheme.rawValue, with: [("seed", .octets, seed)]) { parameters in
                library.startGenerating(context) == 1 && library.setParameters(context, parameters) == 1
                    && library.generate(context, &key) == 1
            }
            return key
        }
    }

    deinit { library.freeKey(handle) }

    func publicKey() throws -> [UInt8] {
        try [UInt8](count: publicKeySize) { output in
            var size: Int = output.count
            try Libcrypto.run(name) { _ in
                library.writePublicKey(handle, output.start, &size) == 1 && size == output.count
            }
        }
    }

    func encapsulate(ciphertextSize: Int) throws -> (ciphertext: [UInt8], sharedSecret: SecretBytes) {
        var ciphertext = [UInt8](repeating: 0, count: ciphertextSize)
        var written: Int = ciphertextSize
        let secret: SecretBytes = try sharedSecret(library.startEncapsulating) { context, secret, secretSize in
            library.encapsulate(context, &ciphertext, &written, secret, secretSize) == 1 && written == ciphertextSize
        }
        return (ciphertext, secret)
    }

    func decapsulate(_ ciphertext: [UInt8]) throws -> SecretBytes {
        try sharedSecret(library.startDecapsulating) {
            library.decapsulate($0, $1, $2, ciphertext, ciphertext.count) == 1
        }
    }

    func sign(_ message: [UInt8], signatureSize: Int) throws -> [UInt8] {
        let context: Libcrypto.Handle? = library.newSignatureContext()
        defer { library.freeSignatureContext(context) }
        return try [UInt8](count: signatureSize) { signature in
            var size: Int = signatureSize
            try Libcrypto.run(name) { _ in
                library.startSigning(context, nil, nil, nil, nil, handle, nil) == 1
                    && library.sign(context, signature.start, &size, message, message.count) == 1
                    && size == signatureSize
            }
        }
    }

    /// The library's failure to start says nothing about the signature. Its answer may be negative, which is a no too.
    func verify(_ signature: [UInt8], of message: [UInt8]) -> Bool {
        let context: Libcrypto.Handle? = library.newSignatureContext()
        defer { library.freeSignatureContext(context) }
        guard library.startVerifying(context, nil, nil, nil, nil, handle, nil) == 1 else {
            UnrecoverableError.missingAlgorithm(name).terminate()
        }
        return library.verify(context, signature, signature.count, message, message.count) == 1
    }

    private func sharedSecret(
        _ start: Libcrypto.Start, _ compute: (Libcrypto.Handle?, Libcrypto.Output, Libcrypto.Size) -> Bool
    ) throws -> SecretBytes {
        let context: Libcrypto.Handle? = library.newKeyContext(nil, handle, nil)
        defer { library.freeContext(context) }
        return try SecretBytes(count: MLKEM.sharedSecretSize) { secret in
            var size: Int = secret.count
            try Libcrypto.run(name) { _ in
                start(context, nil) == 1 && compute(context, secret.start, &size) && size == secret.count
            }
        }
    }
}
