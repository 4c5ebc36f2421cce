import Primitives

/// A header opened on its device: the root secret, and the enclave that holds the store's keys.
struct Binding {
    private(set) var header: Header
    private(set) var roots: Roots
    let device: DeviceSecret
    let enclave: any Enclave

    init(opening header: Header, in home: Home, after former: (any Enclave)? = nil) throws {
        let device: DeviceSecret = try DeviceSecret.load(id: header.deviceID, from: home)
        let enclave: any Enclave = header.enclave.enclave(device: device, after: former)
        let root: SecretBytes = try reading(.header) {
            let shared: SecretBytes = try enclave.sharedSecret(
                of: header.bindingKey, with: header.root.ephemeralKey, authorization: device.authorization())
            return try Self.rootBox(shared, device, salt: header.root.ephemeralKey + header.bindingKey.publicKey)
                .openSecret(header.root.box)
        }
        (self.header, self.device, self.enclave, roots) = (header, device, enclave, header.roots(root))
    }

    /// A new device secret, binding key and root, with no mode yet. Nothing is saved.
    init(in kind: EnclaveKind, retiring retiredDeviceID: [UInt8] = [], after former: (any Enclave)? = nil) throws {
        device = try DeviceSecret()
        enclave = kind.enclave(device: device, after: former)
        let root: SecretBytes = Random.secret(Box.keyCount)
        roots = Roots(root: root, covered: root)
        let key: EnclaveKey = try enclave.createBindingKey(authorization: device.authorization())
        let ephemeral: SecretBytes = P256.generateSecretKey()
        let ephemeralKey: [UInt8] = try P256.publicKey(secretKey: ephemeral)
        let box: Box = try Self.rootBox(
            P256.sharedSecret(secretKey: ephemeral, publicKey: key.publicKey), device,
            salt: ephemeralKey + key.publicKey)
        header = Header(
            enclave: kind, deviceID: device.id, retiredDeviceID: retiredDeviceID, bindingKey: key,
            root: Envelope(ephemeralKey: ephemeralKey, box: try box.sealSecret(root)))
    }

    /// Gives the header a mode. `recoveryKey` stays valid unless the credentials replace it or the mode has none.
    mutating func protect(with credentials: Credentials, recoveryKey: [UInt8]? = nil) throws -> Authentication {
        let authorization: SecretBytes = try device.authorization(stretchedPassphrase: credentials.stretchedPassphrase)
        let key: EnclaveKey = try enclave.createKey(authorization: authorization)
        header.gate = Gate(mode: credentials.mode, stretching: credentials.stretching, key: key)
        if credentials.mode != .high, let publicKey = try credentials.recoveryCode?.key().publicKey ?? recoveryKey {
            header.recovery = try Recovery(of: roots.root, to: publicKey)
        }
        return Authentication(authorization: authorization, gateKey: key, stretched: credentials.stretchedPassphrase)
    }

    /// Turns the privacy lock on. The binding must have a mode, and no domain yet.
    mutating func addLock(with authentication: Authentication) throws {
        let secret: SecretBytes = Random.secret(Box.keyCount)
        header.lock = try seal(secret, as: Header.lockID, with: authentication)
        roots.covered = secret
    }

    /// Sees that the enclave honours the keys it has just made, before a store comes to depend on them.
    func tryKeys(with authentication: Authentication) throws {
        try enclave.check(device.authorization(), opens: header.bindingKey)
        try enclave.check(authentication.authorization, opens: authentication.gateKey)
    }

    mutating func authenticate(passphrase: SecretBytes?) throws -> Authentication {
        guard let gate = header.gate else { throw SealingError.noMode }
        let stretched: SecretBytes? = try gate.stretching.map { stretching in
            guard let passphrase else { throw SealingError.passphraseNeeded }
            return try stretching.stretch(passphrase)
        }
        let authorization: SecretBytes = try device.authorization(stretchedPassphrase: stretched)
        return try accept(Authentication(authorization: authorization, gateKey: gate.key, stretched: stretched))
    }

    /// Tries `authentication` on the gate, once, and opens the privacy lock with it.
    mutating func accept(_ authentication: Authentication) throws -> Authentication {
        do {
            try enclave.check(authorization(from: authentication), opens: authentication.gateKey)
        } catch CryptoError.authenticationFailed {
            throw SealingError.wrongPassphrase
        }
        if roots.covered == nil { roots = try header.roots(roots.root, opening: opener(with: authentication)) }
        return authentication
    }

    func seal(_ secret: SecretBytes, as id: [UInt8], with authentication: Authentication) throws -> SealedSecret {
        try SealedSecret(
            secret, id: id, enclave: enclave, authorization: authorization(from: authentication),
            recoveryKey: header.recovery?.publicKey)
    }

    func opener(with authentication: Authentication) throws -> SealedSecret.Opener {
        let authorization: SecretBytes = try authorization(from: authentication)
        return { [enclave] in try $1.open(id: $0, enclave: enclave, authorization: authorization) }
    }

    /// Refuses an authentication from before a reseal: what it sealed now could never be opened, and a TPM would
    /// count it as a wrong guess.
    private func authorization(from authentication: Authentication) throws -> SecretBytes {
        guard authentication.gateKey == header.gate?.key else { throw SealingError.resealedMeanwhile }
        return authentication.authorization
    }

    /// Anyone can do ECDH with the binding key's public half. The device secret goes in too, so that someone who can
    /// write only the store cannot put in a root of their own.
    private static func rootBox(_ shared: SecretBytes, _ device: DeviceSecret, salt: [UInt8]) throws -> Box {
        try Box(derivedFrom: SecretBytes(joining: [shared, device.secret]), salt: salt, info: "cypher root v1")
    }
}
