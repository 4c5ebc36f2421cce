import Primitives

package enum SOCKSError: Error, Equatable, CustomStringConvertible {
    case notSOCKS
    case needsLogin
    /// A reply of RFC 1928, section 6, or one of tor's `ExtendedErrors`.
    case failed(UInt8)

    /// Whether tor may well reach the onion service at the next try. Without `ExtendedErrors` it reports a descriptor
    /// that has not spread yet as an unreachable host.
    package var isTransient: Bool { [0x04, 0x06, 0xF0, 0xF2, 0xF3, 0xF7].contains { self == .failed($0) } }

    package var description: String {
        switch self {
        case .notSOCKS: "the proxy does not speak SOCKS5"
        case .needsLogin: "the proxy wants a login"
        case .failed(let code): "the proxy could not reach the relay: \(Self.cause(code))"
        }
    }

    private static func cause(_ code: UInt8) -> String {
        switch code {
        case 0x01: "it reports a general failure"
        case 0x02: "its rules forbid that"
        case 0x03, 0x04: "the host is unreachable"
        case 0x05: "the connection was refused"
        case 0x06, 0xF7: "it took too long"
        case 0x07, 0x08: "it does not connect to host names"
        case 0xF0: "the onion service was not found"
        case 0xF1: "the onion service's descriptor is invalid"
        case 0xF2, 0xF3: "the onion service did not answer"
        case 0xF4, 0xF5: "the onion service wants client authorization"
        case 0xF6: "the onion address is invalid"
        default: "error \(code)"
        }
    }
}

/// Asks a SOCKS5 proxy for a connection (RFC 1928). The host always goes as a name, for the proxy to resolve.
package struct SOCKSHandshake {
    private enum Awaited { case method, login, reply, nothing }

    /// The bytes to send first. They offer no authentication, or a name and a password.
    package static let greeting: [UInt8] = [5, 2, 0, 2]

    private let target: HostAndPort
    private let isolation: [UInt8]
    private var awaited: Awaited = .method
    private var answer: [UInt8] = []

    /// `isolation` becomes the password (RFC 1929). Tor never lets streams share a circuit that differ in it.
    package init(to target: HostAndPort, isolation: [UInt8]) {
        precondition((1...127).contains(isolation.count))
        self.target = target
        self.isolation = isolation
    }

    package var isConnected: Bool { awaited == .nothing }

    /// Returns the bytes to send. The bytes after the proxy's last answer stay in `input`.
    package mutating func receive(_ input: inout ArraySlice<UInt8>) throws(SOCKSError) -> [UInt8] {
        var output: [UInt8] = []
        while !isConnected, let byte = input.popFirst() {
            answer.append(byte)
            guard answer.count >= 2, let (next, request) = try step() else { continue }
            (awaited, answer) = (next, [])
            output += request
        }
        return output
    }

    /// Returns the next state and the bytes to send, or nil while the answer is incomplete.
    private func step() throws(SOCKSError) -> (Awaited, [UInt8])? {
        switch (awaited, answer[0], answer[1]) {
        case (.method, 5, 0), (.login, 1, 0): return (.reply, connect)
        case (.method, 5, 2): return (.login, [1] + field("cypher") + field(isolation.hex))
        case (.method, 5, _), (.login, 1, _): throw .needsLogin
        case (.reply, 5, 0): return try answer.count == replySize() ? (.nothing, []) : nil
        case (.reply, 5, let code): throw .failed(code)
        default: throw .notSOCKS
        }
    }

    private var connect: [UInt8] { [5, 1, 0, 3] + field(target.host) + target.port.bigEndianBytes(2) }

    /// Returns the size of the reply, which depends on the kind of address in it, once that is known.
    private func replySize() throws(SOCKSError) -> Int? {
        guard answer.count >= 5 else { return nil }
        switch answer[3] {
        case 1: return 10
        case 3: return 7 + Int(answer[4])
        case 4: return 22
        default: throw .notSOCKS
        }
    }

    private func field(_ text: String) -> [UInt8] { Array(text.utf8).prefixed(lengthWidth: 1) }
}

extension HostAndPort {
    /// Tor's default SOCKS port.
    package static let torSOCKS: HostAndPort = HostAndPort(host: "127.0.0.1", port: 9050)
}
