import Primitives

/// A header that was opened on its device, with the root secret and the enclave that holds the store's keys.
struct OpenedHeader {
    private(set) var header: Header
    private(set) var roots: Roots
    let device: DeviceSecret
    let enclave: any Enclave

    init(opening header: Header, in home: Home, after former: (any Enclave)? = nil) throws {
        let device = try DeviceSecret.load(id: header.deviceID, from: home)
        let enclave: any Enclave = header.enclave.enclave(device: device, after: former)
        let root: SecretBytes = try reading(.header) {
            let shared: SecretBytes = try enclave.sharedSecret(
                of: header.bindingKey, with: header.root.ephemeralKey, authorization: device.authorization())
            return try Self.rootBox(shared, device, salt: header.root.ephemeralKey + header.bindingKey.publicKey)
                .openSecret(header.root.box)
        }
        self.header = header
        self.device = device
        self.enclave = enclave
        roots = header.roots(root)
    }

    /// Makes a new device secret, binding key and root, with no mode yet. Nothing is saved.
    init(in kind: EnclaveKind, retiring retiredDeviceID: [UInt8] = [], after former: (any Enclave)? = nil) throws {
        device = try DeviceSecret()
        enclave = kind.enclave(device: device, after: former)
        let root: SecretBytes = Random.secret(Box.keySize)
        roots = Roots(root: root, lockableRoot: root)
        let key: EnclaveKey = try enclave.createKey(authorization: device.authorization(), isGuessable: false)
        let ephemeral: SecretBytes = P256.generateSecretKey()
        let ephemeralKey: [UInt8] = try P256.publicKey(secretKey: ephemeral)
        let box: Box = try Self.rootBox(
            P256.sharedSecret(secretKey: ephemeral, publicKey: key.publicKey), device,
            salt: ephemeralKey + key.publicKey)
        header = Header(
            enclave: kind, deviceID: device.id, retiredDeviceID: retiredDeviceID, bindingKey: key,
            root: Envelope(ephemeralKey: ephemeralKey, box: try box.sealSecret(root)))
    }

    /// Gives the header a mode. The recovery code of `kept` stays valid unless the credentials replace it or the mode
    /// allows none. `privacyLock` may be set only while the store has no domain under these roots.
    mutating func protect(
        with credentials: Credentials, keeping kept: RecoveryCodeKeys? = nil, privacyLock: Bool = false
    ) throws -> Authentication {
        let authorization = try setGate(for: credentials)
        var code: RecoveryCodeKeys? = try credentials.recoveryCode?.keptKeys() ?? kept
        if credentials.mode == .high { code = nil }
        header.recovery = try code.map { try Recovery(of: roots.root, to: $0.publicKey) }
        if privacyLock, credentials.mode.needsPassphrase {
            let secret = Random.secret(Box.keySize)
            header.lock = try seal(secret, as: Header.lockID, under: authorization)
            roots.lockableRoot = secret
        }
        return try finishHeader(for: credentials, under: authorization, proofKey: code?.proofKey)
    }

    /// Gives an untagged header a new gate and a tag, for the same passphrase under the new salt of `credentials`.
    /// The caller must move every sealed secret to the new authorization too.
    mutating func upgrade(to credentials: Credentials, from old: Authentication, keepingRecovery: Bool) throws
        -> Authentication
    {
        let proofKey = keepingRecovery ? try recoveryCodeKeys(with: old)?.proofKey : nil
        let authorization = try setGate(for: credentials)
        var lock = header.lock
        try reading(.header) { try lock?.reauthorize(in: enclave, from: old.authorization, to: authorization) }
        if !keepingRecovery {
            header.recovery = nil
            lock?.recovery = nil
        }
        header.lock = lock
        return try finishHeader(for: credentials, under: authorization, proofKey: proofKey)
    }

    /// Checks that the enclave can use the keys that it has just made, before a store depends on them.
    mutating func checkKeys(with authentication: Authentication) throws {
        try enclave.check(device.authorization(), opens: header.bindingKey)
        _ = try accept(authentication)
    }

    mutating func authenticate(passphrase: SecretBytes?) throws -> Authentication {
        guard let gate = header.gate else { throw SealingError.noMode }
        let stretched: SecretBytes? = try gate.stretching.map { stretching in
            guard let passphrase else { throw SealingError.passphraseNeeded }
            return try stretching.stretch(passphrase)
        }
        let authorization: SecretBytes = try device.authorization(stretchedPassphrase: stretched)
        return try accept(
            Authentication(authorization: authorization, headerDigest: header.digest(), stretched: stretched))
    }

    /// Tries `authentication` on the gate, once, authenticates the header with it, and opens the privacy lock.
    mutating func accept(_ authentication: Authentication) throws -> Authentication {
        guard let gate = header.gate else { throw SealingError.noMode }
        let authorization = try authorization(from: authentication)
        do {
            // Without a passphrase the tag proves no more than the catalog did, and it would cost a multiplication.
            if gate.mode.needsPassphrase {
                _ = try openTag(of: gate, under: authorization)
            } else {
                try enclave.check(authorization, opens: gate.key)
            }
        } catch CryptoError.authenticationFailed {
            throw SealingError.wrongPassphrase
        }
        if roots.lockableRoot == nil { roots = try header.roots(roots.root, opening: opener(with: authentication)) }
        return authentication
    }

    /// Returns the keys that a reseal needs to keep the recovery code valid, or nil if the store has no code.
    func recoveryCodeKeys(with authentication: Authentication) throws -> RecoveryCodeKeys? {
        guard let gate = header.gate, let publicKey = header.recoveryKey else { return nil }
        return RecoveryCodeKeys(
            publicKey: publicKey, proofKey: try openTag(of: gate, under: authorization(from: authentication)))
    }

    func seal(_ secret: SecretBytes, as id: [UInt8], with authentication: Authentication) throws -> SealedSecret {
        try seal(secret, as: id, under: authorization(from: authentication))
    }

    func opener(with authentication: Authentication) throws -> SealedSecret.Opener {
        let authorization: SecretBytes = try authorization(from: authentication)
        return { [enclave] in try $1.open(id: $0, enclave: enclave, authorization: authorization) }
    }

    /// Refuses an authentication that was checked against another header. After a reseal, a secret sealed with it could
    /// never be opened, and a TPM would count it as a wrong guess. After any other change, the tag is unchecked.
    func authorization(from authentication: Authentication) throws -> SecretBytes {
        guard try authentication.headerDigest == header.digest() else { throw SealingError.resealedMeanwhile }
        return authentication.authorization
    }

    private func seal(_ secret: SecretBytes, as id: [UInt8], under authorization: SecretBytes) throws -> SealedSecret {
        guard let mode = header.gate?.mode else { throw SealingError.noMode }
        let key = try enclave.createKey(authorization: authorization, isGuessable: mode.needsPassphrase)
        return try SealedSecret(
            secret, id: id, key: key, enclave: enclave, authorization: authorization, recoveryKey: header.recoveryKey)
    }

    /// Makes a new gate, and returns its authorization.
    private mutating func setGate(for credentials: Credentials) throws -> SecretBytes {
        let authorization = try device.authorization(stretchedPassphrase: credentials.stretchedPassphrase)
        let key = try enclave.createKey(authorization: authorization, isGuessable: credentials.mode.needsPassphrase)
        header.gate = Gate(mode: credentials.mode, stretching: credentials.stretching, key: key)
        return authorization
    }

    /// Completes the header with its proof and its tag. With neither a passphrase nor a proof key it needs no tag.
    private mutating func finishHeader(
        for credentials: Credentials, under authorization: SecretBytes, proofKey: SecretBytes?
    ) throws -> Authentication {
        header.proof = try proofKey.map(header.proof(under:)) ?? []
        if let gate = header.gate, gate.mode.needsPassphrase || proofKey != nil {
            header.tag = try tagBox(of: gate, under: authorization)
                .sealSecret(proofKey ?? SecretBytes([UInt8]()), boundTo: header.tagContext)
        }
        return Authentication(
            authorization: authorization, headerDigest: try header.digest(), stretched: credentials.stretchedPassphrase)
    }

    /// Checks the header against its tag, and returns the proof key if the tag holds one.
    private func openTag(of gate: Gate, under authorization: SecretBytes) throws -> SecretBytes? {
        let box = try tagBox(of: gate, under: authorization)
        let mayLackTag = gate.predatesTags || !gate.mode.needsPassphrase
        if header.tag.isEmpty, mayLackTag { return nil }
        let proofKey = try reading(.protection) { try box.openSecret(header.tag, boundTo: header.tagContext) }
        return proofKey.isEmpty ? nil : proofKey
    }

    /// Derives the tag's key through the enclave, so that a tag allows no guessing past a TPM's lockout. The
    /// authorization is an input too, since whoever replaces the gate's public key knows the result of the ECDH.
    private func tagBox(of gate: Gate, under authorization: SecretBytes) throws -> Box {
        let shared = try enclave.sharedSecret(of: gate.key, with: gate.key.publicKey, authorization: authorization)
        return try Box(derivedFrom: SecretBytes(joining: [shared, authorization]), info: "cypher header tag v1")
    }

    /// Derives the key that wraps the root. Anyone can do ECDH with the binding key's public half, so the device secret
    /// is an input too. Someone who can write only the store then cannot insert a root of their own.
    private static func rootBox(_ shared: SecretBytes, _ device: DeviceSecret, salt: [UInt8]) throws -> Box {
        try Box(derivedFrom: SecretBytes(joining: [shared, device.secret]), salt: salt, info: "cypher root v1")
    }
}
