import OpenPGP
import Primitives
import TestSupport

extension ImportLink.Problem: Refusal {}

/// Reads the input as an import link if it starts like one, and else as the data that a link carries.
func checkLink(_ input: [UInt8]) throws {
    let text = input.first.map { $0 | 0x20 } == ImportLink.scheme.utf8.first ? input.text : link(carrying: input)
    guard let keys = try unlessRefused({ try ImportLink.keys(in: text) }) else { return }
    let secrets = keys.certificates.flatMap(\.secrets)
    try require(secrets.isEmpty && keys.certificates.allSatisfy(\.omittedSecrets.isEmpty), "a link brings no secret")

    let broken = text.prefix(9).uppercased() + "\r\n " + text.dropFirst(9)
    try require(
        try ImportLink.keys(in: broken).certificates.map(\.fingerprint) == keys.certificates.map(\.fingerprint),
        "a link survives a line break and capitals in its scheme")

    guard let shown = try unlessRefused(keys.wholeCertificates) else { return }
    try require(
        Set(shown.map(\.fingerprint)) == Set(keys.certificates.map(\.fingerprint)), "every key in a link is shown")
    try SampleRevocations.shared.get().checkNothingIsForged(in: shown)
    for certificate in shown.prefix(2) {
        try checkComesBack(certificate, in: ImportLink.keys(in: ImportLink.text(for: certificate, at: judgingTime)))
    }
}

private func link(carrying data: [UInt8]) -> String { "cypher://import/v1/" + Base64.urlSafe.encode(data) }

func linkSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let data = try revokedKeySeeds().map(\.encoded.array) + files.dearmored.filter(\.startsWithKey)
    let links = try SampleKey.all.get().map { ImportLink.text(for: $0.certificate, at: judgingTime) }
    let armored = try armor(data[0], .publicKey)
    return data + [armored]
        + (links + [links[0] + "==\n", link(carrying: armored), link(carrying: data[0])]).map(\.bytes)
}
