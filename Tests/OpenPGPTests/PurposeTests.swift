import Primitives
import TestSupport
import Testing

@testable import OpenPGP

private struct OneSigner: CertificateProvider {
    let certificate: Certificate

    func certificates(holding _: KeyHandle?, signedAt _: Time, now _: Time) -> [Certificate] { [certificate] }
    func hardRevocation(of _: PublicKey) -> Revocation? { nil }
}

struct PurposeTests {
    @Test(arguments: [nil, SignaturePurpose.chat], [nil, SignaturePurpose.chat])
    func aSignatureCountsOnlyForItsPurpose(made: SignaturePurpose?, wanted: SignaturePurpose?) throws {
        var resources = Resources.inline
        resources.clock = TestClock(day(10))
        let (ann, sink) = (try Person(), MemorySink())
        try Message.sign(
            MemorySource([1, 2, 3]), to: sink, in: .detached, with: [ann.primary], for: made, armor: false, resources)
        var policy = SignaturePolicy(signers: OneSigner(certificate: ann.certificate), requiresValidSignature: false)
        policy.purpose = wanted
        let signatures = try DetachedSignatures(reading: InputReader(MemorySource(sink.contents)))
        let report = try Message.verify(MemorySource([1, 2, 3]), against: signatures, policy: policy, resources)
        #expect(report.hasValidSignature == (made == wanted))
    }
}
