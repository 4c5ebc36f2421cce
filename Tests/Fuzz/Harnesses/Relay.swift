import Messaging
import Primitives
import TestSupport

extension RelayError: Refusal {}
extension RelayRefusal: Refusal {}
extension SOCKSError: Refusal {}
extension TorControlError: Refusal {}

private let onion = "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd"

/// Reads the input as a message in either direction, and as a script of arrivals, frames and departures.
func checkRelayMessage(_ input: [UInt8]) throws {
    let event = try unlessRefused { try RelayEvent(parsing: input) }
    let request = try unlessRefused { try RelayRequest(parsing: input) }
    try require([event?.encoded, request?.encoded].allSatisfy { $0 ?? input == input }, "a message has one encoding")

    var router = RelayRouter<UInt8>()
    var channels: [UInt8: UInt8] = [:]
    for byte in input.prefix(256) {
        let (member, channel) = (byte & 15, byte >> 4 & 3)
        if channels[member] == nil {
            let request = ChannelRequest(name: [UInt8](repeating: channel, count: 16), mustExist: byte >= 128)
            if try unlessRefused({ try router.admit(member, to: request) }) != nil { channels[member] = channel }
        } else if byte >= 192 {
            _ = router.remove(member)
            channels[member] = nil
        } else {
            let others = channels.filter { $0.key != member && $0.value == channels[member] }.keys
            let reached = router.route(.broadcast([]), from: member)?.recipients
            try require(reached?.sorted() == others.sorted(), "a broadcast reaches the rest of its channel alone")
        }
    }
    for member in channels.keys { _ = router.remove(member) }
    try require(router.isEmpty, "a relay keeps nothing once all have left")
}

func relayMessageSeeds(_: [[UInt8]]) -> [[UInt8]] {
    var random = SeededRandom(seed: 1)
    return (0..<4).flatMap { (number: PeerID) -> [[UInt8]] in
        let payload = random.bytes(Int(number) * 40)
        let events: [RelayEvent] = [
            .welcome(you: number, others: Array(0..<number)), .arrived(number), .left(number),
            .frame(from: number, payload),
        ]
        return events.map(\.encoded) + [RelayRequest.broadcast(payload), .send(to: number, payload)].map(\.encoded)
    }
}

/// Reads the input as either half of the opening handshake, and as a relay's URL.
func checkUpgrade(_ input: [UInt8]) throws {
    try checkCutsDoNotMatter(input, start: ServerUpgrade()) { server, piece in
        try server.receive(&piece).map { $0.channel.name + $0.response }
    }
    let client = try sampleClient(0)
    try checkCutsDoNotMatter(input, start: client) { try $0.receive(&$1) ? [] : nil }
    guard let url = RelayURL(input.text) else { return }
    try require(RelayURL(url.description) == url, "a URL reads back as written")
    var request = ClientUpgrade(url, ChannelRequest(name: Array(0..<16), mustExist: false)).request[...]
    var server = ServerUpgrade()
    try require(try server.receive(&request) != nil && request.isEmpty, "any URL makes one good request")
}

func upgradeSeeds(_: [[UInt8]]) throws -> [[UInt8]] {
    let handshakes = try (0..<6).flatMap { (number: UInt8) -> [[UInt8]] in
        let request = try sampleClient(number).request
        var (server, input) = (ServerUpgrade(), request[...])
        return try [request + [0x82], server.receive(&input)?.response ?? []]
    }
    let urls = ["ws://a.example/", "ws://[::1]:8800", "wss://127.0.0.1:1/a/b", "ws://\(onion).onion"]
    return handshakes + RelayRefusal.allCases.map(\.response) + urls.map(\.bytes)
}

private func sampleClient(_ number: UInt8) throws -> ClientUpgrade {
    guard let url = RelayURL("ws://a.example") else { throw Violation(description: "the sample URL is refused") }
    let channel = ChannelRequest(name: Array(number..<number + 16), mustExist: number % 2 == 0)
    return ClientUpgrade(url, channel, nonce: Array(0..<16))
}

func checkSOCKS(_ input: [UInt8]) throws {
    let handshake = SOCKSHandshake(to: HostAndPort(host: "\(onion).onion", port: 80), isolation: [1])
    try checkCutsDoNotMatter(input, start: (socks: handshake, sent: [UInt8]())) { state, piece in
        state.sent += try state.socks.receive(&piece)
        try require(!state.socks.isConnected || state.sent.text.contains(onion), "the proxy is given the name")
        return state.socks.isConnected ? state.sent : nil
    }
}

func socksSeeds(_: [[UInt8]]) -> [[UInt8]] {
    let addresses = ["01 7F000001", "03 03 616263", "04 00000000 00000000 00000000 00000001"]
    return ["0500", "0502 0100"].flatMap { login in
        ["00", "04", "F0", "F6"].flatMap { code in addresses.map { hex("\(login) 05 \(code) 00 \($0) 0050 48") } }
    }
}

func checkTorControl(_ input: [UInt8]) throws {
    let publisher = OnionPublisher(target: HostAndPort(host: "::1", port: 1), nonce: [1]) { _ in
        SecretBytes(Array(0..<32))
    }
    // Tor is heard for as long as the service lasts, so an error after the address still counts.
    let outcomes = try [max(1, input.count), 1 + input.count % 7].map { size in
        var tor = publisher
        return try unlessRefused {
            try input.pieces(of: size).flatMap { try tor.receive(Array($0)) }.map(\.text) + [
                "\(tor.url as Any) \(tor.isPublished)"
            ]
        }
    }
    try require(outcomes[0] == outcomes[1], "the commands do not depend on how the replies arrive")
    let commands = outcomes[0]?.dropLast() ?? []
    try require(commands.allSatisfy { $0.utf8.count { $0 == 0x0A } == 1 }, "a command is one line")
}

func torControlSeeds(_: [[UInt8]]) throws -> [[UInt8]] {
    let nonce: [UInt8] = Array(32..<64)
    let proof = try Hash(hmac: .sha256, key: "Tor safe cookie authentication server-to-controller hash".bytes)
        .update([UInt8](0..<32)).update([1] + nonce).digest()
    let challenge = "250 AUTHCHALLENGE SERVERHASH=\(proof.hex) SERVERNONCE=\(nonce.hex)\r\n"
    let rest = [
        "250 OK", "650+X\r\ndata\r\n.\r\n650 OK", "250 OK", "250-ServiceID=\(onion)", "250 OK",
        "650 HS_DESC UPLOADED \(onion) UNKNOWN x", "551 Internal error",
    ]
    return [("NULL", ""), ("COOKIE", ""), ("COOKIE,SAFECOOKIE", challenge)].flatMap { methods, more in
        let offer = #"250-AUTH METHODS=\#(methods) COOKIEFILE="/\303\251\t/control_auth_cookie""# + "\r\n250 OK\r\n"
        return (0...rest.count).map { (offer + more + rest.prefix($0).map { $0 + "\r\n" }.joined()).bytes }
    }
}

/// Feeds a handshake until `step` has a result: once whole, and once in small pieces.
private func checkCutsDoNotMatter<State>(
    _ input: [UInt8], start: State, step: (inout State, inout ArraySlice<UInt8>) throws -> [UInt8]?
) throws {
    let outcomes = try [max(1, input.count), 1 + input.count % 7].map { size in
        try unlessRefused { () -> [[UInt8]]? in
            var state = start
            for var piece in input.pieces(of: size) {
                let end = piece.endIndex
                if let result = try step(&state, &piece) { return [result, Array(input[(end - piece.count)...])] }
                try require(piece.isEmpty, "an unfinished handshake takes all its input")
            }
            return []
        }
    }
    try require(outcomes[0] == outcomes[1], "a handshake does not depend on how its input arrives")
}

extension [UInt8] {
    fileprivate func pieces(of size: Int) -> [ArraySlice<UInt8>] {
        stride(from: 0, to: count, by: size).map { self[$0...].prefix(size) }
    }
}
