import CommandSupport
import Messaging

extension MessagingError: Explained {
    package var failure: Failure {
        switch self {
        case .badInvite: failure(.badData, "Copy all of it, from cypher:// to the end.")
        case .lineTooLong, .fileTooLarge: failure(.badData, "Send it in parts.")
        case .keyExchangeFailed:
            failure(
                .other,
                "Nothing was sent. Someone else may have used the invite, or the relay interferes: ask for a new one.")
        case .noAnswer: failure(.other, "The host may have gone. Ask for a new invite.")
        case .emptyRoom, .tooLate, .denied, .kicked: failure(.other, nil)
        case .roomFull: failure(.other, "Try again when someone has left.")
        case .clocksDiffer: failure(.other, "Set both clocks right, and try again.")
        case .contactLost: failure(.other, "Your last lines may not have arrived.")
        case .hostMisbehaved: failure(.badData, "Do not rely on this room.")
        case .undelivered: failure(.other, nil)
        }
    }
}
