import CommandSupport
import Commands
import Messaging
import Networking
import Platform
import Primitives
import Terminal

/// The part of a `Conversation` that is particular to a chat or a room: its commands, and the words for its events.
protocol Presenter: AnyObject {
    associatedtype Event

    var endpoint: any Endpoint<Event> { get }
    var ownName: Name { get }
    /// The time when something that is shown now will leave the view.
    var expiry: Duration? { get }
    var status: DisplayText { get }
    var commands: [SlashCommand] { get }
    /// The message to print once the screen is gone, if the other side ended the conversation.
    var closingMessage: DisplayText? { get }

    func present(_ event: Event) throws
    /// The loop calls this once in every turn, after that turn's events.
    func finishTurn()
}

extension Moment {
    static var now: Moment { Moment(uptime: MonotonicClock.now, time: .now) }
}

/// The loop of a chat or a room, which connects the user, the protocol and the relay.
final class Conversation<SomePresenter: Presenter> {
    private enum Ending {
        case over(MessagingError?)
        case panic
    }

    private let presenter: SomePresenter
    private let view: ConversationView
    private let link: RelayLink
    private let isLiteral: Bool
    private var ending: Ending?
    /// Piped input that was read, and waits for room in the queue.
    private var unread: ArraySlice<ConversationInput> = []
    private let isTyped: Bool = File.standardInput.isTerminal
    private var hasInput: Bool = false
    private var hasDroppedInput: Bool = false
    private var lastRefusal: MessagingError?
    /// The time by which the goodbye must be done, after `/quit` or a signal.
    private var hangUpDeadline: Duration?

    /// Returns or throws when the conversation is over, its keys are wiped and the terminal is as it was.
    static func run(
        over link: RelayLink, _ settings: TalkSettings, presenter: (ConversationView) throws -> SomePresenter
    ) throws {
        let interrupts = try Interrupts(on: link.loop)
        defer { interrupts.resume() }
        let outcome: (error: MessagingError?, closingMessage: DisplayText?) = try ConversationView.run(
            on: link.loop, settings
        ) {
            let conversation = Conversation(try presenter($0), $0, link, isLiteral: settings.isLiteral)
            guard case .over(let error) = try conversation.run(interrupts) else { return (nil, nil) }
            link.close()
            return (error ?? (conversation.hasUnsentInput ? .undelivered : nil), conversation.presenter.closingMessage)
        }
        if let closingMessage = outcome.closingMessage { Console.error.note(closingMessage) }
        if let error = outcome.error { throw error }
    }

    private init(_ presenter: SomePresenter, _ view: ConversationView, _ link: RelayLink, isLiteral: Bool) {
        (self.presenter, self.view, self.link, self.isLiteral) = (presenter, view, link, isLiteral)
    }

    private var endpoint: any Endpoint<SomePresenter.Event> { presenter.endpoint }
    private var hasUnsentInput: Bool { !isTyped && (hasDroppedInput || unread.contains { $0 != .end }) }

    private func run(_ interrupts: Interrupts) throws -> Ending {
        try view.startWatching()
        if view.hasScreen { note("Type /help for the commands.") }
        while true {
            try exchange()
            if let ending { return ending }
            if let hangUpDeadline, MonotonicClock.now >= hangUpDeadline { return .over(endpoint.deliveryError) }
            view.setStatus(link.isConnected ? presenter.status : "reconnecting to the relay")
            view.isPaused = endpoint.isBacklogged || !unread.isEmpty
            let tick: Duration = MonotonicClock.now + Timing.tick
            unread += try interrupts.catching { try view.turn(until: min(tick, endpoint.deadline ?? tick)) }
            while isTyped || !endpoint.isBacklogged, let input = unread.popFirst() {
                try take(input)
                if let ending { return ending }
            }
            if unread.isEmpty { unread = [] }
            if interrupts.caught != nil { try hangUp() }
        }
    }

    private func exchange() throws {
        for change in try link.poll() {
            switch change {
            case .event(let event): try endpoint.handle(event, at: .now)
            case .lost:
                note("the connection to the relay was lost; reconnecting")
                endpoint.connectionLost()
            }
        }
        defer { presenter.finishTurn() }
        for action in try endpoint.advance(to: .now) {
            switch action {
            case .send(let request): link.send(request)
            case .reconnect: link.reconnect()
            case .report(let event): try presenter.present(event)
            case .end(let error): ending = .over(error)
            }
        }
    }

    private func take(_ input: ConversationInput) throws {
        guard hangUpDeadline == nil else { return }
        switch input {
        case .line(let line): try take(line.block)
        case .tooLong: refuse(.lineTooLong)
        case .end:
            if isTyped { try hangUp() } else if hasInput { try endpoint.leave(at: .now) }
        }
        hasInput = true
    }

    private func take(_ line: Block) throws {
        let mayBeCommand: Bool = !isLiteral && line.first == UInt8(ascii: "/")
        switch mayBeCommand ? ParsedLine(line, commands: commands, isTyped: isTyped) : .say(line) {
        case .say(let text): try say(text)
        case .command(let command, let argument):
            do {
                try command.run(argument)
            } catch {
                note("/\(command.name): \(Failure(error).cause)")
                hasDroppedInput = hasDroppedInput || command.sends
            }
        case .unknown(let name): note("There is no /\(name). Type /help, or begin with // to send a slash.")
        }
    }

    private func say(_ text: Block) throws {
        do {
            try endpoint.say(text, at: .now)
            view.echo(text, from: "\(presenter.ownName)", until: presenter.expiry)
            lastRefusal = nil
        } catch let error as MessagingError {
            refuse(error)
        }
    }

    /// A pipe may bring thousands of lines that fail alike, so there a run of them gets one note.
    private func refuse(_ error: MessagingError) {
        if isTyped || error != lastRefusal { note("a line was not sent: \(error)") }
        (lastRefusal, hasDroppedInput) = (error, true)
    }

    private var commands: [SlashCommand] {
        presenter.commands + [
            SlashCommand("quit", "leave (also Ctrl-D or Ctrl-C)") { [self] _ in
                try isTyped ? hangUp() : endpoint.leave(at: .now)
            },
            SlashCommand("panic", "wipe the keys and the screen, and exit without a word") { [self] _ in
                ending = .panic
            },
            SlashCommand("help", "show this list") { [self] _ in
                for command in commands { note("/\(command.usage.padded(to: 17))\(command.help)") }
            },
        ]
    }

    private func hangUp() throws {
        guard hangUpDeadline == nil else { return }
        hangUpDeadline = MonotonicClock.now + .seconds(5)
        try endpoint.hangUp(at: .now)
    }

    private func note(_ text: DisplayText) { view.note(text, until: presenter.expiry) }
}

/// A line such as `/kick Bob`.
struct SlashCommand {
    /// The command as `/help` shows it, such as `kick NAME`.
    let usage: String
    let help: String
    /// Whether something goes undelivered if it fails.
    let sends: Bool
    /// The action, which takes the text after the name.
    let run: (String) throws -> Void

    init(_ usage: String, _ help: String, sends: Bool = false, run: @escaping (String) throws -> Void) {
        (self.usage, self.help, self.sends, self.run) = (usage, help, sends, run)
    }

    var name: Substring { usage.prefix { $0 != " " } }

    /// Returns the same command, but one that fails with `reason` instead of running.
    func refusing(_ reason: String) -> SlashCommand {
        SlashCommand(usage, help, sends: sends) { _ in throw CommandError(reason) }
    }
}

/// The reason that a command cannot be carried out. The conversation goes on.
struct CommandError: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

/// The meaning of a line of input.
enum ParsedLine {
    case say(Block)
    case command(SlashCommand, argument: String)
    case unknown(String)

    /// A typed line that begins with a slash is a command, and `//` stands for one slash. Piped text often begins
    /// with slashes, so there this holds only before the name of a command.
    init(_ line: Block, commands: [SlashCommand], isTyped: Bool) {
        let slashes: Int = line.prefix(2).prefix { $0 == UInt8(ascii: "/") }.count
        guard slashes > 0 else {
            self = .say(line)
            return
        }
        let words: Block = line.dropFirst(slashes)
        let name: Block = words.prefix(words.position(of: 0x20) ?? words.count)
        let command: SlashCommand? = commands.first { $0.name.utf8.elementsEqual(name) }
        if slashes == 2 {
            self = .say(line.dropFirst(isTyped || command != nil ? 1 : 0))
        } else if let command {
            let rest: Block = words.dropFirst(name.count)
            guard rest.isUTF8 else {
                self = .command(command.refusing("what follows /\(command.name) is not UTF-8"), argument: "")
                return
            }
            var argument: Substring = String(decoding: rest, as: UTF8.self).drop { $0 == " " }
            while argument.last == " " { argument.removeLast() }
            self = .command(command, argument: String(argument))
        } else {
            self = isTyped ? .unknown(String(decoding: name, as: UTF8.self)) : .say(line)
        }
    }
}
