import Primitives

/// One member's end of a room (docs/rooms.md).
///
/// Guests send their posts to the host alone. The host puts them, the comings and goings, and the changes of key into
/// one order, and broadcasts that. So everyone agrees on which keys a post falls under, and on who may read it.
package protocol Room: Endpoint<RoomEvent> {
    var invite: Invite { get }
    var ownID: MemberID { get }
    /// The host first. Empty until a guest is let in.
    var members: [Member] { get }
    /// How often the keys have changed.
    var epoch: UInt32 { get }

    func send(_ file: SharedFile, at now: Moment) throws
    func rekey(at now: Moment) throws
}

extension Room {
    /// How long messages and files stay in view. The host's wish for high security holds for all, a guest's for itself.
    package func timeInView(isHighSecurity: Bool) -> Duration {
        .seconds(isHighSecurity || invite.isHighSecurity ? 60 : 300)
    }
}

package enum RoomEvent {
    /// To the host: someone with the invite asks to be let in.
    case knocked(Member)
    /// To a guest: the host has the request, and has not decided.
    case awaitingApproval
    /// To a guest, with the name that the host gave it.
    case admitted(as: Name)
    case joined(Name)
    case left(Name, Departure)
    case heard(Block, from: Name)
    case file(SharedFile, from: Name)
    /// The last piece of this member's own file has gone out to the room.
    case sent(fileName: String)
    /// Someone asked for new keys. Other changes of key show only in `epoch`.
    case rekeying(by: Name)
    /// To the host: some of its posts were still waiting when nobody was left to read them, and are forgotten.
    case unheard
    case closed
}

package enum Departure: UInt8, Sendable {
    case goodbye = 1
    case kicked = 2
    /// They acknowledged nothing for `Timing.patience`.
    case lost = 3
}
