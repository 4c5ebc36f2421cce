import Primitives

/// The formats that a key's owner can read, the most wanted first (RFC 9580, 5.2.3.14, 5.2.3.15 and 5.2.3.32).
package struct Preferences: Sendable {
    enum Feature {
        static let seipdV1: UInt8 = 0x01
        static let seipdV2: UInt8 = 0x08
    }

    package let ciphers: [SymmetricAlgorithm]
    /// The AEAD ciphersuites, or nil if the owner does not read version 2 SEIPD.
    package let ciphersuites: [Ciphersuite]?

    package init(ciphers: [SymmetricAlgorithm], ciphersuites: [Ciphersuite]?) {
        self.ciphers = ciphers
        self.ciphersuites = ciphersuites
    }

    /// Takes each preference from the first self-signature that states it. A version 6 key implies version 2 SEIPD.
    fileprivate init(statedIn bindings: [Signature], version: UInt8) {
        func stated(_ kind: Subpacket.Kind) -> Block? { bindings.compactMap { $0.hashed.last(kind)?.body }.first }

        var pairs = Cursor(stated(.preferredCiphersuites) ?? [])
        var readsV2: Bool = version == 6
        if let features = stated(.features) { readsV2 = (features.first ?? 0) & Feature.seipdV2 != 0 }
        ciphers = stated(.preferredCiphers)?.prefix(64).map(SymmetricAlgorithm.init) ?? []
        ciphersuites = readsV2 ? (0..<64).compactMap { _ in try? Ciphersuite(from: &pairs) } : nil
    }

    /// Whether the owner has asked for `cipher`, or reads it as everyone does (RFC 9580, 12.2).
    package func allows(_ cipher: SymmetricAlgorithm) -> Bool {
        cipher == .aes128 || ciphers.contains(cipher) || (ciphersuites ?? []).contains { $0.cipher == cipher }
    }

    var subpackets: [Subpacket] {
        [
            Subpacket(.preferredCiphers, ciphers.map(\.id)),
            Subpacket(.preferredHashes, [HashAlgorithm.sha512.id, HashAlgorithm.sha256.id]),
            Subpacket(.preferredCompression, [0]),
            Subpacket(.features, [Feature.seipdV1 | (ciphersuites == nil ? 0 : Feature.seipdV2)]),
        ] + (ciphersuites.map { [Subpacket(.preferredCiphersuites, $0.flatMap(\.bytes))] } ?? [])
    }
}

extension ValidCertificate {
    package var preferences: Preferences {
        Preferences(statedIn: primaryBindings, version: certificate.primaryKey.version)
    }
}

/// Someone a message may be encrypted to. Only the policy makes one.
package struct Recipient: Sendable {
    package let primaryKey: PublicKey
    package let keys: [PublicKey]
    package let preferences: Preferences
}

/// The encrypted container of a new message.
package enum EncryptionFormat: Sendable, Equatable {
    case seipdV1(SymmetricAlgorithm)
    case seipdV2(Ciphersuite)

    /// Chooses version 2 if all readers take it, and the first reader's favourite AES that all of them list. Everyone
    /// reads AES-128, and with version 2 reads it in OCB, listed or not (RFC 9580, 5.2.3.15 and 12.2).
    package init(for readers: [Preferences]) {
        func common<Choice: Equatable>(_ lists: [[Choice]], implicit: Choice, _ isAllowed: (Choice) -> Bool) -> Choice {
            lists.first?.first { choice in
                isAllowed(choice) && (choice == implicit || lists.allSatisfy { $0.contains(choice) })
            } ?? implicit
        }
        let suites: [[Ciphersuite]] = readers.compactMap(\.ciphersuites)
        if suites.count == readers.count {
            let implicit = Ciphersuite(.aes128, .ocb)
            self = .seipdV2(common(suites, implicit: implicit) { $0.cipher.isAES && $0.mode.isSupported })
        } else {
            self = .seipdV1(common(readers.map(\.ciphers), implicit: .aes128, \.isAES))
        }
    }

    package var isVersion2: Bool { if case .seipdV2 = self { true } else { false } }

    var cipher: SymmetricAlgorithm {
        switch self {
        case .seipdV1(let cipher): cipher
        case .seipdV2(let suite): suite.cipher
        }
    }
}
