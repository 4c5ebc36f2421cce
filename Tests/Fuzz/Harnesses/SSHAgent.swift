import Primitives
import SSH
import TestSupport

extension SSHError: Refusal {}

/// Reads the input as all that a client sends to the agent, and as the user ID in a key's comment.
func checkAgentRequests(_ input: [UInt8]) throws {
    let whole = try requests(in: input, pieceSize: input.count)
    try require(try whole == requests(in: input, pieceSize: 1 + input.count % 7), "cuts in the input do not matter")
    var rest = Cursor(input)
    for request in whole {
        let message = [UInt8](revealing: try rest.field(lengthWidth: 4))
        switch request {
        case .identities: try require(message == [11], "a request has one encoding")
        case .sign(let blob, let data, let flags):
            try require(message == signRequest(blob, data, flags.rawValue), "what is signed is what was sent")
        case .unsupported: break
        }
    }

    guard let key = SSHKey(.ed25519, point: Array(0..<32)) else {
        throw Violation(description: "the sample is refused")
    }
    let line = SSHIdentity(key, comment: input.text).line
    try require(!line.hasControls && !line.utf8.contains { #"\"'`$"#.utf8.contains($0) }, "a comment is plain text")
}

func agentRequestSeeds(_: [[UInt8]]) -> [[UInt8]] {
    var random = SeededRandom(seed: 1)
    let signing: [[UInt8]] = (0..<8).map { signRequest(random.bytes(51), random.bytes(Int($0) * 20), $0) }
    let others: [[UInt8]] = [1, 11, 17, 18, 19, 22, 25, 27].flatMap { [[$0], [$0] + random.bytes(40)] }
    let messages: [[UInt8]] = (signing + others).map { $0.prefixed(lengthWidth: 4) }
    return messages + [Array(messages.joined()), Array(messages.reversed().joined())]
}

private func signRequest(_ blob: [UInt8], _ data: [UInt8], _ flags: UInt32) -> [UInt8] {
    [13] + blob.prefixed(lengthWidth: 4) + data.prefixed(lengthWidth: 4) + flags.bigEndianBytes(4)
}

/// Returns the requests up to the end of the input or the first bad length.
private func requests(in input: [UInt8], pieceSize: Int) throws -> [AgentRequest] {
    var (reader, rest, found) = (AgentRequestReader(), Block(input), [AgentRequest]())
    _ = try unlessRefused { () -> Void? in
        while !rest.isEmpty {
            try require(
                (1...AgentRequestReader.messageLimit).contains(reader.wanted), "the reader wants a bounded part")
            var piece: Block = rest.prefix(min(pieceSize, reader.wanted))
            rest = rest.dropFirst(piece.count)
            if let request = try reader.read(&piece) { found.append(request) }
            try require(piece.isEmpty, "the reader takes what it wanted")
        }
        return ()
    }
    return found
}
