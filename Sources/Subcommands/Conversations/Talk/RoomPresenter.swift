import Commands
import Glibc
import Messaging
import Platform
import Primitives
import Terminal

/// Runs `cypher room host` or `cypher room join`.
package func holdRoom(_ settings: TalkSettings) throws {
    guard let invite = settings.invite else {
        let host = try RoomHost(
            relay: "\(settings.relay)", name: settings.name, isHighSecurity: settings.isHighSecurity,
            approvesAll: settings.approvesAll, rekeying: settings.rekeying)
        return try run(host.invite) { host }
    }
    try run(invite) { try RoomGuest(invite, name: settings.name, at: .now) }

    /// A guest is made only once the relay is reached, since its timeout runs from then.
    func run(_ invite: Invite, as member: () throws -> any Room) throws {
        let link = try RelayLink(settings, channel: invite.channel(), changesCircuits: true)
        try Conversation.run(over: link, settings) { view in
            let presenter = RoomPresenter(try member(), settings, view, link)
            if settings.role == .host { try view.show(invite, until: presenter.expiry) }
            return presenter
        }
    }
}

private final class RoomPresenter: Presenter {
    private(set) var ownName: Name
    private(set) var closingMessage: DisplayText?

    private let room: any Room
    private let view: ConversationView
    private let link: RelayLink
    private let isOverTor: Bool
    /// The time for which messages and files stay.
    private let lifetime: Duration
    private var receivedFiles: ReceivedFiles = ReceivedFiles()

    init(_ room: any Room, _ settings: TalkSettings, _ view: ConversationView, _ link: RelayLink) {
        (self.room, ownName, self.view, self.link) = (room, settings.name, view, link)
        isOverTor = settings.relay.isOnion
        lifetime = room.timeInView(isHighSecurity: settings.isHighSecurity)
    }

    var endpoint: any Endpoint<RoomEvent> { erased(room) }
    var expiry: Duration? { MonotonicClock.now + lifetime }

    var status: DisplayText {
        let state: String =
            switch room.members.count {
            case 0: "not in yet: lines wait"
            case 1: "nobody else is here"
            case let count: "end-to-end encrypted, key \(room.epoch) | \(count) people"
            }
        let waiting: Int = (room as? RoomHost)?.waiting.count ?? 0
        let requests: String = waiting > 0 ? " | \(waiting) at the door" : ""
        let route: String = isOverTor ? "over Tor" : "NO TOR"
        // The host can scroll the warning away, and a narrow window cuts off the bar's end.
        let version: String = room.invite.roomVersion == .unaddressed ? "VERSION 1 | " : ""
        return "\(version)\(state)\(requests) | \(route) | shown for \(lifetime.components.seconds / 60) min"
    }

    func present(_ event: RoomEvent) throws {
        switch event {
        case .joinRequested(let member):
            let name = member.name
            note("\(name) asks to come in (\(member.id.fingerprint)): /approve \(name) or /deny \(name)")
        case .awaitingApproval: note("waiting for the host to let you in; your key is \(room.ownID.fingerprint)")
        case .admitted(let name):
            ownName = name
            let others: [String] = room.members.filter { $0.name != name }.map(\.name.description)
            note("joined as \(name), with \(others.listed(with: "and"))")
            if room.invite.roomVersion == .unaddressed {
                note("warning: this room is of version 1, so its host could show you a member's old lines as new")
            }
        case .withheld(let name): note("what \(name) wrote before learning of you is not shown")
        case .joined(let name): note("\(name) joined")
        case .left(let name, .goodbye): note("\(name) left")
        case .left(let name, .kicked): note("\(name) was removed by the host")
        case .left(let name, .lost): note("\(name) was out of reach for too long, and is out")
        case .heard(let text, let name): try view.show(text, from: "\(name)", until: expiry)
        case .file(let file, let name):
            let number: Int = receivedFiles.add(file, until: MonotonicClock.now + lifetime)
            note("\(name) sent \(file.name) (\(ByteCount(file.contents.count))): /save \(number) writes it to disk")
        case .sent(let fileName): note("sent \(fileName)")
        case .rekeying(let name): note("new keys, as \(name) asked")
        case .postsDiscarded: note("not all that you sent was delivered: \(MessagingError.emptyRoom)")
        case .closed: closingMessage = "the host closed the room"
        }
    }

    func finishTurn() { receivedFiles.expire(at: MonotonicClock.now) }

    // MARK: Commands

    var commands: [SlashCommand] {
        [
            SlashCommand("who", "list who is here, with their keys") { [self] _ in listMembers() },
            SlashCommand("send FILE", "send a file of up to \(ByteCount(SharedFile.sizeLimit))", sends: true) {
                [self] path in
                guard !room.isBacklogged else { throw CommandError("too much is still on its way") }
                try room.send(ReceivedFiles.read(path), at: .now)
            },
            SlashCommand("save N [PATH]", "write a file that was sent to you") { [self] in
                note("saved \(try receivedFiles.save($0))")
            },
            SlashCommand("rekey", "change the room's keys now") { [self] _ in try room.rekey(at: .now) },
            SlashCommand("circuit", "move to a new connection and Tor circuit now") { [link] _ in
                link.changeCircuit()
            },
            SlashCommand("invite", "show the invite again (host)") { [self] _ in
                try view.show(host.invite, until: expiry)
            },
            SlashCommand("approve NAME", "let someone in (host)") { [self] in try decide(on: $0, approving: true) },
            SlashCommand("deny NAME", "turn someone away (host)") { [self] in try decide(on: $0, approving: false) },
            SlashCommand("kick NAME", "remove someone, and change the keys (host)", run: kick),
        ]
    }

    private var host: RoomHost {
        get throws {
            guard let host = room as? RoomHost else { throw CommandError("only the host can do that") }
            return host
        }
    }

    private func listMembers() {
        for (index, member) in room.members.enumerated() {
            let roles: [String] = (index == 0 ? ["host"] : []) + (member.id == room.ownID ? ["you"] : [])
            let remark: String = roles.isEmpty ? "" : " (\(roles.joined(separator: ", ")))"
            note("\(member.id.fingerprint)  \(member.name)\(remark)")
        }
        for member in (room as? RoomHost)?.waiting ?? [] {
            note("\(member.id.fingerprint)  \(member.name) (at the door)")
        }
    }

    private func decide(on name: String, approving: Bool) throws {
        let waiting: [Member] = try host.waiting
        let meansTheOnlyOne: Bool = name.isEmpty && waiting.count == 1
        guard let member = waiting.first(where: { meansTheOnlyOne || $0.name.matches(name) }) else {
            throw CommandError(waiting.isEmpty ? "nobody is at the door" : "name someone whom /who lists at the door")
        }
        try host.decide(on: member.id, approving: approving, at: .now)
        if !approving { note("\(member.name) was turned away") }
    }

    private func kick(_ name: String) throws {
        let approvedAll: Bool = try host.approvesAll
        guard let member = room.members.dropFirst().first(where: { $0.name.matches(name) }) else {
            throw CommandError("name a guest whom /who lists")
        }
        try host.kick(member.id, at: .now)
        if approvedAll { note("\(member.name) still has the invite, so from now on newcomers need your /approve") }
    }

    private func note(_ text: DisplayText) { view.note(text, until: expiry) }
}

/// The compiler cannot convert between the two existential types directly.
private func erased(_ room: some Room) -> any Endpoint<RoomEvent> { room }

/// The files that were sent to a room. They stay in memory for as long as messages stay in view.
struct ReceivedFiles {
    /// Beyond this many files, the oldest is dropped.
    private static let limit: Int = 16

    private var files: [(number: Int, file: SharedFile, expiry: Duration)] = []
    private var lastNumber: Int = 0

    /// Reads a file to send. It must be a regular file, since anything else could keep the room waiting.
    static func read(_ path: String) throws -> SharedFile {
        guard !path.isEmpty else { throw CommandError("name a file") }
        let source = try FileSource(File(path: expanded(path), flags: O_RDONLY | O_NONBLOCK))
        guard source.size != nil else { throw CommandError("\(path) is not a regular file") }
        guard let contents = try source.collect(limit: SharedFile.sizeLimit) else { throw MessagingError.fileTooLarge }
        return try SharedFile(name: path, contents: contents)
    }

    /// Returns the number by which the user asks for the file.
    mutating func add(_ file: SharedFile, until expiry: Duration) -> Int {
        lastNumber += 1
        files = files.suffix(Self.limit - 1) + [(lastNumber, file, expiry)]
        return lastNumber
    }

    mutating func expire(at now: Duration) {
        guard files.contains(where: { $0.expiry <= now }) else { return }
        files.removeAll { $0.expiry <= now }
        Block.wipeSpareBuffers()
    }

    /// Takes `N [PATH]`, where the number may be left out while there is only one file. It never replaces a file, and
    /// returns the path that it wrote.
    func save(_ argument: String) throws -> String {
        let word: Substring = argument.prefix { $0 != " " }
        let number: Int? = Int(word)
        guard let file = files.first(where: { $0.number == number || number == nil && files.count == 1 })?.file else {
            throw CommandError(files.isEmpty ? "no file is waiting" : "give the number of a file that is still here")
        }
        var path: String = try Self.expanded(
            String(argument.dropFirst(number == nil ? 0 : word.count).drop { $0 == " " }))
        if path.isEmpty {
            path = file.name
        } else if access(path + "/.", F_OK) == 0 {
            path = (Path(path) / file.name).text
        }
        let output = try OutputFile(path: path, replacing: false, isPrivate: true)
        try output.write(file.contents)
        try output.commit()
        return path
    }

    /// Expands a leading `~`, since no shell has seen the path.
    private static func expanded(_ path: String) throws -> String {
        guard path == "~" || path.hasPrefix("~/"), let home = try ThisProcess.variable("HOME") else { return path }
        return home + path.dropFirst()
    }
}
