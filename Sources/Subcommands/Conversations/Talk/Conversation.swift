import CommandSupport
import Commands
import Messaging
import Networking
import Platform
import Primitives
import Terminal

/// What a chat or a room adds to a `Conversation`: its commands, and the words for what happens.
protocol Presenter: AnyObject {
    associatedtype Event

    var endpoint: any Endpoint<Event> { get }
    var ownName: Name { get }
    /// When what is shown now leaves the view.
    var expiry: Duration? { get }
    var status: String { get }
    var commands: [SlashCommand] { get }
    /// What is said once the screen is gone, if the other side ended the conversation.
    var lastWords: String? { get }

    func present(_ event: Event) throws
    /// Called once in every turn of the loop, after its events.
    func settle()
}

extension Moment {
    static var now: Moment { Moment(uptime: MonotonicClock.now, time: .now) }
}

extension ConversationView {
    /// Standard error has it too where that is not the screen, so that a script can pass it on.
    func show(_ invite: Invite, until expiry: Duration? = nil) throws {
        let text: [UInt8] = Array(try invite.revealed().utf8)
        note("invite: ", secret: text, until: expiry)
        if hasScreen, !File.standardError.isTerminal {
            try File.standardError.write(Array("invite: ".utf8) + text + [10])
        }
    }
}

/// The loop of a chat or a room: it joins the user, the protocol and the relay.
final class Conversation<Voice: Presenter> {
    private enum Ending {
        case over(MessagingError?)
        case panic
    }

    private let presenter: Voice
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
    /// After `/quit` or a signal, the goodbye gets only this long.
    private var limit: Duration?

    /// Returns or throws when the conversation is over, its keys are wiped and the terminal is as it was.
    static func run(over link: RelayLink, _ settings: TalkSettings, presenter: (ConversationView) throws -> Voice)
        throws
    {
        let interrupts = try Interrupts(on: link.loop)
        defer { interrupts.resume() }
        let outcome: (error: MessagingError?, lastWords: String?) = try ConversationView.run(longestLine: lineLimit) {
            let conversation = Conversation(try presenter($0), $0, link, isLiteral: settings.isLiteral)
            guard case .over(let error) = try conversation.run(interrupts) else { return (nil, nil) }
            link.close()
            return (error ?? (conversation.hasUnsentInput ? .undelivered : nil), conversation.presenter.lastWords)
        }
        if let lastWords = outcome.lastWords { Console.error.note(DisplayText(lastWords)) }
        if let error = outcome.error { throw error }
    }

    private init(_ presenter: Voice, _ view: ConversationView, _ link: RelayLink, isLiteral: Bool) {
        (self.presenter, self.view, self.link, self.isLiteral) = (presenter, view, link, isLiteral)
    }

    private var endpoint: any Endpoint<Voice.Event> { presenter.endpoint }
    private var hasUnsentInput: Bool { !isTyped && (hasDroppedInput || unread.contains { $0 != .end }) }

    private func run(_ interrupts: Interrupts) throws -> Ending {
        let driver = try ViewDriver(view, on: link.loop)
        if view.hasScreen { note("Type /help for the commands.") }
        while true {
            try exchange()
            if let ending { return ending }
            if let limit, MonotonicClock.now >= limit { return .over(endpoint.isDelivered ? nil : .undelivered) }
            view.setStatus(link.isConnected ? presenter.status : "reconnecting to the relay")
            driver.isPaused = endpoint.isBacklogged || !unread.isEmpty
            let tick: Duration = MonotonicClock.now + Timing.tick
            unread += try interrupts.catching { try driver.turn(until: min(tick, endpoint.deadline ?? tick)) }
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
        defer { presenter.settle() }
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
        guard limit == nil else { return }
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
        switch mayBeCommand ? Intent(line, commands: commands, isTyped: isTyped) : .say(line) {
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
            SlashCommand("panic", "wipe the keys and the screen, and exit without a word") { [self] _ in ending = .panic
            },
            SlashCommand("help", "show this list") { [self] _ in
                for command in commands { note("/\(command.usage)".padded(to: 18) + command.help) }
            },
        ]
    }

    private func hangUp() throws {
        guard limit == nil else { return }
        limit = MonotonicClock.now + .seconds(5)
        try endpoint.hangUp(at: .now)
    }

    private func note(_ text: String) { view.note(text, until: presenter.expiry) }
}
