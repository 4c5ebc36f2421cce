import OpenPGP
import Primitives
import TestSupport

/// Splits the input into packets, writes them back, and parses the fields of each.
func checkPackets(_ input: [UInt8]) throws {
    let packets = try leadingPackets(of: input.whole)
    let encoded = packets.encoded.array
    try require(packets.map(\.body.count).reduce(0, +) <= input.count, "packets hold no more than their input")
    try require(
        try leadingPackets(of: input.chopped).encoded.array == encoded, "packets do not depend on how the input arrives"
    )
    try require(try leadingPackets(of: encoded.whole).encoded.array == encoded, "written packets read back the same")
    for packet in packets { _ = try unlessRefused { try checkFields(of: packet) } }
}

/// The packets up to the end, or up to a fault in the framing.
private func leadingPackets(of source: any Source) throws -> [Packet] {
    let reader = PacketReader(source)
    var packets: [Packet] = []
    while let packet = try unlessRefused({ try reader.peek() == nil ? nil : reader.takeWhole() }) {
        packets.append(packet)
    }
    return packets
}

private func checkFields(of packet: Packet) throws {
    try render(packet.type, Content(startingWith: packet.type))
    switch packet.type {
    case .signature: try check(Signature(packet.body), readFrom: packet)
    case .publicKey, .publicSubkey:
        let key = try PublicKey(packet.body)
        try require(key.body == packet.body.array, "a public key keeps its bytes")
        try render(key.algorithmName, key.fingerprint, key.created.date)
    case .secretKey, .secretSubkey:
        let key = try SecretKeyPacket(packet).publicKey
        try require(packet.body.starts(with: key.body), "a secret key starts with its public key")
        try require((try? PublicKey(Block(key.body)))?.fingerprint == key.fingerprint, "both have one fingerprint")
    case .userID: try check(UserID(packet.body.text))
    case .onePassSignature:
        let onePass = try OnePassSignature(packet.body)
        try render(onePass.type, onePass.hashAlgorithm, onePass.publicKeyAlgorithm, onePass.issuer)
    case .publicKeyEncryptedSessionKey:
        let sessionKey = try PublicKeyEncryptedSessionKey(packet.body)
        try render(sessionKey.algorithm, sessionKey.recipient)
    case .symmetricKeyEncryptedSessionKey:
        let sessionKey = try SymmetricKeyEncryptedSessionKey(packet.body)
        try render(sessionKey.cipher, sessionKey.mode, sessionKey.stringToKey)
    case _ where packet.type.isEncryptedData:
        try render(EncryptedMessage(from: PacketReader(MemorySource([packet].encoded))).formatName)
    default: break
    }
}

private func check(_ signature: Signature, readFrom packet: Packet) throws {
    try require(signature.packet.body.array == packet.body.array, "a signature keeps its bytes")
    try require(signature.expires.map { $0 > signature.created } ?? true, "a signature expires after it was made")
    try render(signature.type, signature.publicKeyAlgorithm, signature.hashAlgorithm, signature.revocationReason)
    try render(signature.created.dateAndTime, signature.expires?.rfc3339, signature.intendedRecipients.first ?? nil)
    guard let issuer = signature.issuer else { return }
    try require(KeyHandle(parsing: issuer.description) == issuer, "an issuer can be typed as it is shown")
}

private func check(_ userID: UserID) throws {
    try require(userID.address.map(UserID.isAddress) ?? true, "a user ID's address is an address")
    try require(!userID.names.contains(""), "no name is empty")
}

/// Each packet of the other harnesses' seeds by itself, and one body in every kind of length (RFC 9580, 4.2).
func packetSeeds(files: [[UInt8]]) throws -> [[UInt8]] {
    let sequences = try certificateSeeds(files: files) + messageSeeds(files: files)
    let body = [UInt8](repeating: 0x62, count: 200)
    let lengths = ["AC C8", "AD 00C8", "AE 000000C8", "AF", "CB C008", "CB FF000000C8", "CB E162 62 E062 C008"]
    return try sequences.flatMap { try leadingPackets(of: $0.whole) }.map { [$0].encoded.array }
        + lengths.map { hex($0) + body }
}
