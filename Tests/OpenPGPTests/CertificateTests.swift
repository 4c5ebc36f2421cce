import Primitives
import TestSupport
import Testing

@testable import OpenPGP

@Suite struct CertificateTests {
    let ann: Person
    let eve: Person
    /// The key, the user ID, its signature, the subkey and its binding.
    var packets: [Packet] { ann.certificate.packets }

    init() throws { (ann, eve) = try (Person(), Person()) }

    func read(_ packets: [Packet]) throws -> Certificate { try ParsedCertificate(packets).verified() }
    func contents(_ certificate: Certificate) -> Set<[UInt8]> { Set(certificate.packets.map(\.identity)) }

    func revocation(by person: Person) throws -> Signature {
        try person.certifier(on: 5).revocation(of: .primaryKey(person.primary.publicKey), reason: .compromised)
    }

    @Test func aMergeLosesNothingAndRepeatsNothing() throws {
        let revoked = try #require(ann.certificate.adding(revocation: revocation(by: ann)))
        let renewed = try ann.certifier(on: 9).renewing(
            ann.certificate, expires: day(99), where: { _ in true }, secret: { _ in nil })
        for merged in [revoked.merging(renewed), renewed.merging(revoked).merging(renewed)] {
            #expect(contents(merged) == contents(revoked).union(contents(renewed)))
            #expect(merged.packets.count == packets.count + 3)
            #expect(try Certificate(authenticated: merged.ownPackets.encoded).revocation?.reason == .compromised)
        }
        #expect(contents(ann.certificate.merging(eve.certificate)) == contents(ann.certificate))
    }

    @Test func anUpdateWithoutUserIDsMerges() throws {
        let update = try read([packets[0], revocation(by: ann).packet])
        let merged = ann.certificate.merging(update)
        #expect(merged.userIDs == [Person.userID] && merged.revocation != nil)
    }

    @Test func dropsWhatOthersAppend() throws {
        let appended = [Packet(.userID, "Eve".bytes), packets[2]] + eve.certificate.packets.suffix(2) + [packets[4]]
        #expect(try contents(read(packets + appended)) == contents(ann.certificate))
        #expect(throws: OpenPGPError.self) { try eve.certifier(on: 1).adding(UserID("Eve"), to: ann.valid()) }
    }

    @Test func putsMisplacedSignaturesRight() throws {
        let certificate = try read([0, 3, 2, 1, 4].map { packets[$0] } + [revocation(by: ann).packet])
        #expect(certificate.components.map(\.selfSignatures.count) == [1, 1, 1])
    }

    @Test func keepsForeignAndUnknownPacketsApart() throws {
        let certification = try eve.certifier(on: 1).certification(of: Person.userID, on: ann.primary.publicKey).packet
        let unknown = [Packet(PacketType(60), [1]), Packet(.publicSubkey, [9, 9]), Packet(.signature, [9])]
        let whole = Array(packets[...2]) + [certification] + Array(packets[3...]) + unknown
        let certificate = try read(whole)
        #expect(certificate.packets.map(\.identity) == whole.map(\.identity))
        #expect(certificate.ownPackets.map(\.identity) == packets.map(\.identity))
        #expect(throws: OpenPGPError.self) { try read(packets + [Packet(PacketType(39), [1])]) }
    }

    @Test func onlyTheOwnerRevokes() throws {
        let forged = try eve.primary.signature(.keyRevocation, over: ann.primary.publicKey.framed, at: day(1))
        #expect(ann.certificate.adding(revocation: forged) == nil)
        #expect(try read([packets[0], forged.packet] + packets.dropFirst()).revocation == nil)
    }

    @Test func aBadCertificateDoesNotCostTheRest() throws {
        let old = [Packet(.publicKey, [3, 0, 0, 0, 0]), Packet(.userID, "Old".bytes)]
        let keyring = try packets + [revocation(by: eve).packet] + old + eve.certificate.packets
        let names = try KeyringReader.entries(in: keyring.encoded.array).map { entry -> String in
            switch entry {
            case .certificate(let parsed): "\(parsed.fingerprint)"
            case .revocation: "revocation"
            case .unreadable(let name, let error): "\(name ?? ""): \(error)"
            }
        }
        let refusal = "Old: unsupported version: a version 3 (v3) key"
        #expect(names == ["\(ann.fingerprint)", "revocation", refusal, "\(eve.fingerprint)"])
    }

    @Test func saysThatAnUnknownSecretSubkeyWasLeftOut() throws {
        let parsed = try ParsedCertificate(packets + [Packet(.secretSubkey, [4, 0, 0, 0, 0, 99, 1, 2])])
        #expect(parsed.omittedSecrets == [.unsupportedAlgorithm("public-key algorithm 99")])
        #expect(try contents(parsed.verified()) == contents(ann.certificate))
    }

    @Test func version6NeedsItsDirectKeySignature() throws {
        var packets = try Person(.advanced).certificate.packets
        packets.remove(at: 1)
        #expect(throws: KeyProblem.noSelfSignature) { try read(packets).validated(at: day(1)) }
    }
}
