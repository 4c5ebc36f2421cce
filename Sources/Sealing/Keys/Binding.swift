import Primitives

/// A header opened on its device: the root secret, and the enclave that holds the store's keys.
struct Binding {
    private(set) var header: Header
    let root: SecretBytes
    let device: DeviceSecret
    let enclave: any Enclave

    init(opening header: Header, in home: Home) throws {
        let device: DeviceSecret = try DeviceSecret.load(id: header.deviceID, from: home)
        let enclave: any Enclave = header.enclave.enclave(device: device)
        root = try reading(.header) {
            let shared: SecretBytes = try enclave.sharedSecret(
                of: header.bindingKey, with: header.root.ephemeralKey, authorization: device.authorization())
            return try Self.rootBox(shared, device, salt: header.root.ephemeralKey + header.bindingKey.publicKey)
                .openSecret(header.root.box)
        }
        (self.header, self.device, self.enclave) = (header, device, enclave)
    }

    /// A new device secret, binding key and root, with no mode yet. Nothing is saved.
    init(in kind: EnclaveKind, retiring retiredDeviceID: [UInt8] = []) throws {
        device = try DeviceSecret()
        enclave = kind.enclave(device: device)
        root = Random.secret(Box.keyCount)
        let key: EnclaveKey = try enclave.createKey(authorization: device.authorization())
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
            header.recovery = try Recovery(of: root, to: publicKey)
        }
        return Authentication(authorization: authorization, gateKey: key)
    }

    func authenticate(passphrase: SecretBytes?) throws -> Authentication {
        guard let gate = header.gate else { throw SealingError.noMode }
        let stretched: SecretBytes? = try gate.stretching.map { stretching in
            guard let passphrase else { throw SealingError.passphraseNeeded }
            return try stretching.stretch(passphrase)
        }
        let authorization: SecretBytes = try device.authorization(stretchedPassphrase: stretched)
        do {
            try enclave.check(authorization, opens: gate.key)
        } catch CryptoError.authenticationFailed {
            throw SealingError.wrongPassphrase
        }
        return Authentication(authorization: authorization, gateKey: gate.key)
    }

    /// Refuses an authentication from before a reseal: what it sealed now could never be opened.
    func authorization(from authentication: Authentication) throws -> SecretBytes {
        guard authentication.gateKey == header.gate?.key else { throw SealingError.resealedMeanwhile }
        return authentication.authorization
    }

    /// Anyone can do ECDH with the binding key's public half. The device secret goes in too, so that someone who can
    /// write only the store cannot put in a root of their own.
    private static func rootBox(_ shared: SecretBytes, _ device: DeviceSecret, salt: [UInt8]) throws -> Box {
        try Box(derivedFrom: SecretBytes(joining: [shared, device.secret]), salt: salt, info: "cypher root v1")
    }
}
