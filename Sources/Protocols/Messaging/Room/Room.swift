import Primitives

/// One member's end of a room (docs/rooms.md).
///
/// Guests send their posts to the host alone. The host puts the posts, the arrivals and departures, and the changes of
/// key into one order, and broadcasts that. So everyone agrees on which keys a post falls under, and on who may read
/// it.
package protocol Room: Endpoint<RoomEvent> {
    var invite: Invite { get }
    var ownID: MemberID { get }
    /// The members, with the host first. A guest sees none until it is admitted.
    var members: [Member] { get }
    /// The number of times that the keys have changed.
    var epoch: UInt32 { get }

    func send(_ file: SharedFile, at now: Moment) throws
    func rekey(at now: Moment) throws
}

extension Room {
    /// Returns how long messages and files stay in view. High security applies to everyone if the host asks for it, and
    /// otherwise only to the guest who does.
    package func timeInView(isHighSecurity: Bool) -> Duration {
        .seconds(isHighSecurity || invite.isHighSecurity ? 60 : 300)
    }
}

package enum RoomEvent {
    /// The host learns that someone with the invite asks to be admitted.
    case joinRequested(Member)
    /// A guest learns that the host has its request, and has not decided.
    case awaitingApproval
    /// A guest learns that it is admitted, under the name that the host gave it.
    case admitted(as: Name)
    case joined(Name)
    case left(Name, Departure)
    case heard(Block, from: Name)
    case file(SharedFile, from: Name)
    /// The last piece of this member's own file has gone out to the room.
    case sent(fileName: String)
    /// Someone asked for new keys. Other changes of key show only in `epoch`.
    case rekeying(by: Name)
    /// The host learns that its waiting posts were discarded, because nobody was left to read them.
    case postsDiscarded
    case closed
}

package enum Departure: UInt8, Sendable {
    case goodbye = 1
    case kicked = 2
    /// The member acknowledged nothing for `Timing.timeout`.
    case lost = 3
}
