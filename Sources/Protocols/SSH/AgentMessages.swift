import Primitives

/// What a client asks of an agent (RFC 9987, 5).
package enum AgentRequest: Sendable, Equatable {
    case identities
    case sign(keyBlob: [UInt8], data: [UInt8], flags: SignatureFlags)
    /// The request is malformed, or is one that is not served: to add or remove a key, to lock, or an extension.
    case unsupported

    /// Reads a message without its length.
    fileprivate init(_ message: [UInt8]) throws {
        var cursor = Cursor(message)
        switch MessageType(rawValue: try cursor.byte()) {
        case .requestIdentities?: self = .identities
        case .signRequest?:
            self = .sign(
                keyBlob: [UInt8](revealing: try cursor.field(lengthWidth: 4)),
                data: [UInt8](revealing: try cursor.field(lengthWidth: 4)),
                flags: SignatureFlags(rawValue: try cursor.integer()))
        default: self = .unsupported
        }
        if !cursor.isAtEnd { self = .unsupported }
    }
}

/// The flags of a request for a signature (RFC 9987, 8.3).
package struct SignatureFlags: OptionSet, Sendable {
    package static let rsaSHA256: Self = Self(rawValue: 2)
    package static let rsaSHA512: Self = Self(rawValue: 4)

    package let rawValue: UInt32

    package init(rawValue: UInt32) { self.rawValue = rawValue }
}

/// What an agent answers.
package enum AgentReply: Sendable {
    case identities([SSHIdentity])
    case signature([UInt8])
    case failure

    /// The message with its length.
    package var encoded: [UInt8] {
        switch self {
        case .identities(let all):
            let entries: [UInt8] = all.flatMap { [UInt8].string($0.key.blob) + .string($0.comment) }
            return .string([MessageType.identitiesAnswer.rawValue] + all.count.bigEndianBytes(4) + entries)
        case .signature(let signature): return .string([MessageType.signResponse.rawValue] + .string(signature))
        case .failure: return .string([MessageType.failure.rawValue])
        }
    }
}

/// Finds the requests in what one client sends.
///
/// It keeps the contents only of a request for a signature. Those of the others may be private keys or passphrases, so
/// they are counted and never copied.
package struct AgentRequestReader {
    /// The size of the largest message, without its length.
    package static let messageLimit: Int = 256 << 10
    private static let lengthWidth: Int = 4

    /// The part of the length that has come, or else the message's type and what is kept of its contents.
    private var kept: [UInt8] = []
    /// The message's length, once that is known.
    private var length: Int?
    /// The number of bytes that complete the length or the message. A caller that reads no more has none left over.
    package private(set) var wanted: Int = lengthWidth

    package init() {}

    /// Takes at most `wanted` bytes off `input`, and returns the request that they complete. After an error the start
    /// of the next message is unknown, so the connection must end.
    package mutating func read(_ input: inout Block) throws(SSHError) -> AgentRequest? {
        let piece: Block = input.prefix(wanted)
        input = input.dropFirst(piece.count)
        wanted -= piece.count
        guard let length else {
            kept += piece
            if wanted == 0 { try beginMessage() }
            return nil
        }
        let isSignRequest: Bool = (kept.first ?? piece.first) == MessageType.signRequest.rawValue
        kept += isSignRequest ? piece : piece.prefix(kept.isEmpty ? 1 : 0)
        guard wanted == 0 else { return nil }
        defer { self = AgentRequestReader() }
        return kept.count == length ? (try? AgentRequest(kept)) ?? .unsupported : .unsupported
    }

    private mutating func beginMessage() throws(SSHError) {
        let stated: Int = kept.reduce(0) { $0 << 8 | Int($1) }
        guard (1...Self.messageLimit).contains(stated) else { throw .badLength(stated) }
        (kept, length, wanted) = ([], stated, stated)
    }
}

/// The numbers of RFC 9987, 8.1.
private enum MessageType: UInt8 {
    case failure = 5
    case requestIdentities = 11
    case identitiesAnswer = 12
    case signRequest = 13
    case signResponse = 14
}

/// Why a client is refused.
package enum SSHError: Error, Equatable, CustomStringConvertible {
    case badLength(Int)
    case unknownFlags
    case sha1

    package var description: String {
        switch self {
        case .badLength(let length): "a client began a message of \(ByteCount(length))"
        case .unknownFlags: "a client asked for a kind of signature that is unknown"
        case .sha1: "a client asked for an RSA signature with SHA-1, which is too weak"
        }
    }
}
