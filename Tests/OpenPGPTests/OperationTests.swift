import Primitives
import TestSupport
import Testing

@testable import OpenPGP

/// An output that notes what an operation did to it.
private final class Recorder: PlaintextOutput {
    let isProvisional: Bool
    var written: [UInt8] = []
    var isReleased = false

    init(isProvisional: Bool = false) { self.isProvisional = isProvisional }

    func write(_ block: Block) { written += block }
    func release(after _: PassedChecks) { isReleased = true }
}

/// A key on a device, of which OpenPGP sees only the protocol.
private struct Device: PrivateKey {
    struct Removed: Error {}

    let key: SecretKey
    var isPresent = true
    var findsCiphertextBad = false
    var publicKey: PublicKey { key.publicKey }

    func sign(digest: [UInt8], hash: HashAlgorithm) throws -> RawSignature {
        guard isPresent else { throw Removed() }
        return try key.sign(digest: digest, hash: hash)
    }

    func decrypt(_ ciphertext: RawCiphertext) throws -> SecretBytes? {
        guard isPresent else { throw Removed() }
        return findsCiphertextBad ? nil : try key.decrypt(ciphertext)
    }
}

struct OperationTests {
    /// It spans several chunks, so that some would be authentic before the signature is read.
    let text = repeated("seven herons\n".bytes, 70_000)
    let resources: Resources = {
        var resources = Resources.inline
        resources.clock = TestClock(day(10))
        return resources
    }()

    func encrypt(for reader: Person, signedBy keys: [any PrivateKey] = []) throws -> [UInt8] {
        let output = MemorySink()
        try Message.encrypt(
            MemorySource(text), to: output, for: [reader.recipient()], signedBy: keys, armor: false, resources)
        return output.contents.array
    }

    func sign(
        _ data: [UInt8], _ form: SignatureForm, as format: DataFormat, by key: any PrivateKey,
        to output: MemorySink = MemorySink()
    ) throws -> [UInt8] {
        try Message.sign(MemorySource(data), to: output, in: form, with: [key], as: format, armor: true, resources)
        return output.contents.array
    }

    func requiring(_ signer: Person) -> SignaturePolicy {
        SignaturePolicy(signers: GivenSigners(all: [signer.certificate]), requiresValidSignature: true)
    }

    @discardableResult
    private func decrypt(
        _ message: [UInt8], to output: Recorder, with keys: [any PrivateKey], of owner: Person,
        policy: SignaturePolicy = .ignoringSignatures, options: ReadingOptions = ReadingOptions()
    ) throws -> MessageReport {
        var offered = DecryptionKeys()
        offered.keys = { _ in keys.map { ($0, owner.fingerprint) } }
        return try Message.decrypt(
            InputReader(MemorySource(message)), to: output, keys: offered, policy: policy, options: options, resources)
    }

    @Test(arguments: Person.Kind.all) func aKeyOnADeviceMakesARoundTrip(kind: Person.Kind) throws {
        let (ann, output) = (try Person(kind), Recorder())
        let message = try encrypt(for: ann, signedBy: [Device(key: ann.primary)])
        let report = try decrypt(message, to: output, with: [Device(key: ann.subkey)], of: ann, policy: requiring(ann))
        #expect(output.written == text && output.isReleased)
        #expect(report.hasValidSignature && report.decryption?.recipient == ann.fingerprint)
    }

    @Test(arguments: [Person.Kind.universal, .advanced], [false, true])
    func nothingIsReleasedWithoutTheRequiredSignature(kind: Person.Kind, isProvisional: Bool) throws {
        let (ann, eve) = try (Person(kind), Person(kind))
        for signers in [[], [eve.primary]] {
            let (message, output) = (try encrypt(for: ann, signedBy: signers), Recorder(isProvisional: isProvisional))
            #expect(throws: NoValidSignature.self) {
                try decrypt(message, to: output, with: [ann.subkey], of: ann, policy: requiring(ann))
            }
            #expect(!output.isReleased && (isProvisional || output.written.isEmpty))
        }
    }

    @Test(arguments: [Person.Kind.universal, .advanced]) func aChangedMessageIsNotReleased(kind: Person.Kind) throws {
        let (ann, output) = (try Person(kind), Recorder())
        let message = try encrypt(for: ann)
        #expect(throws: OpenPGPError.decryptionFailed) {
            try decrypt(message.flipped(at: message.count - 1), to: output, with: [ann.subkey], of: ann)
        }
        #expect(!output.isReleased && text.starts(with: output.written))
        #expect(output.written.isEmpty == (ann.primary.publicKey.version == 4))
    }

    @Test(arguments: [SignatureForm.inline, .cleartext]) func signedDataWaitsForItsSignature(form: SignatureForm) throws
    {
        let (ann, eve) = try (Person(), Person())
        let message = try sign(text, form, as: .text, by: ann.primary)
        let (good, bad) = (Recorder(), Recorder())
        try Message.verify(InputReader(MemorySource(message)), to: good, policy: requiring(ann), resources)
        #expect(good.written == text && good.isReleased)
        #expect(throws: NoValidSignature.self) {
            try Message.verify(InputReader(MemorySource(message)), to: bad, policy: requiring(eve), resources)
        }
        #expect(bad.written.isEmpty && !bad.isReleased)
    }

    @Test func aFurtherRuleCanRefuseADetachedSignature() throws {
        let ann = try Person()
        let signatures = try DetachedSignatures(
            reading: InputReader(MemorySource(sign(text, .detached, as: .binary, by: ann.primary))))
        var policy = requiring(ann)
        #expect(
            try Message.verify(MemorySource(text), against: signatures, policy: policy, resources).verdicts.map(
                \.validUnder) == [[ann.fingerprint]])
        #expect(throws: NoValidSignature.self) {
            try Message.verify(MemorySource([1]), against: signatures, policy: policy, resources)
        }
        policy.furtherRule = { _, _, _ in "too late" }
        let refusal = #expect(throws: NoValidSignature.self) {
            try Message.verify(MemorySource(text), against: signatures, policy: policy, resources)
        }
        #expect(refusal?.report.verdicts.map(\.problem) == [.furtherRule("too late")])
    }

    @Test func aKeyThatCannotBeUsedIsNotABadCiphertext() throws {
        let ann = try Person()
        let message = try encrypt(for: ann)
        let (removed, refusing) = (
            Device(key: ann.subkey, isPresent: false), Device(key: ann.subkey, findsCiphertextBad: true)
        )
        #expect(throws: Device.Removed.self) { try decrypt(message, to: Recorder(), with: [removed], of: ann) }
        #expect(throws: OpenPGPError.decryptionFailed) {
            try decrypt(message, to: Recorder(), with: [refusing], of: ann)
        }
        #expect(throws: Device.Removed.self) {
            try encrypt(for: ann, signedBy: [Device(key: ann.primary, isPresent: false)])
        }
        let damaged = SecretKey(ann.subkey.publicKey, fields: SecretBytes([1]))
        #expect(throws: OpenPGPError.damagedSecretKey(damaged.publicKey.fingerprint)) {
            try decrypt(message, to: Recorder(), with: [damaged], of: ann)
        }
    }

    @Test func aDeferredKeyIsOpenedOnlyForItsOwnMessage() throws {
        let (ann, bob) = try (Person(), Person())
        var opened: [Fingerprint] = []
        let keys = [bob, ann].map { person in
            DeferredKey(person.subkey.publicKey) {
                opened.append(person.fingerprint)
                return person.subkey
            }
        }
        for _ in 0..<2 { try decrypt(encrypt(for: ann), to: Recorder(), with: keys, of: ann) }
        #expect(opened == [ann.fingerprint])
    }

    @Test func anObserverHearsOfEachStepAndCanStopTheRelease() throws {
        let (ann, output) = (try Person(), Recorder())
        var steps: [String] = []
        let options = ReadingOptions { event in
            switch event {
            case .encrypted(let message):
                steps.append("for \(message.recipientPackets.count) and \(message.passwordPackets.count)")
            case .decryptionBegan: steps.append("began")
            case .checked: throw Device.Removed()
            }
        }
        #expect(throws: Device.Removed.self) {
            try decrypt(encrypt(for: ann), to: output, with: [ann.subkey], of: ann, options: options)
        }
        #expect(steps == ["for 1 and 0", "began"] && output.written.isEmpty && !output.isReleased)
    }

    @Test(arguments: [SignatureForm.detached, .inline, .cleartext]) func textMustBeUTF8WhereThatIsDeclaredOrAskedFor(
        form: SignatureForm
    ) throws {
        let (ann, latin1, output) = (try Person(), text + [0xFC], MemorySink())
        #expect(((try? sign(latin1, form, as: .text, by: ann.primary)) == nil) == (form == .inline))
        #expect(throws: OpenPGPError.notText) { try sign(latin1, form, as: .utf8Text, by: ann.primary, to: output) }
        #expect(output.contents.isEmpty)
    }
}
