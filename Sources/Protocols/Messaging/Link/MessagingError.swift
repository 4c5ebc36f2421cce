import Primitives

/// The reason that a conversation did not start, or did not end well.
package enum MessagingError: Error, Equatable, CustomStringConvertible {
    case badInvite
    case lineTooLong
    case fileTooLarge
    case emptyRoom
    /// A goodbye has been said, and nothing may follow it.
    case tooLate
    case keyExchangeFailed
    case noAnswer
    case denied
    case roomFull
    case clocksDiffer
    case kicked
    case contactLost
    /// The host signed something that an honest one never would.
    case hostMisbehaved
    case undelivered

    package var description: String {
        switch self {
        case .badInvite: "that is not a whole invite"
        case .lineTooLong: "the line is longer than \(lineLimit) bytes"
        case .fileTooLarge: "the file is larger than \(ByteCount(SharedFile.sizeLimit)), the most that a room carries"
        case .emptyRoom: "nobody else is in the room"
        case .tooLate: "the conversation is ending"
        case .keyExchangeFailed: "no key was agreed with the host within 10 seconds"
        case .noAnswer: "the host does not answer"
        case .denied: "the host did not let you in"
        case .roomFull: "the room is full: it holds \(Roster.limit) people"
        case .clocksDiffer: "your clock and the host's differ by more than 60 seconds"
        case .kicked: "the host removed you from the room"
        case .contactLost: "the other side has been out of reach for \(Timing.timeout.components.seconds) seconds"
        case .hostMisbehaved: "the host sent something that the protocol does not allow"
        case .undelivered: "the conversation ended before all that you sent was delivered"
        }
    }
}

/// The reason that a frame was refused. A refused frame changes nothing.
package enum FrameError: Error, Equatable, CustomStringConvertible {
    case malformed
    /// The frame's number has been used, or lies behind the window.
    case replayed
    case tooFarAhead
    case forged

    /// Classifies any error that reading a frame has thrown.
    init(_ error: any Error) { self = error as? FrameError ?? (error is CryptoError ? .forged : .malformed) }

    package var description: String {
        switch self {
        case .malformed: "a frame is malformed"
        case .replayed: "a frame was replayed"
        case .tooFarAhead: "a frame's counter is too far ahead"
        case .forged: "a frame was changed or forged"
        }
    }
}
