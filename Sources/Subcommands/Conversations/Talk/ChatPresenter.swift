import CommandSupport
import Commands
import Messaging
import StrictJSON
import Terminal

/// Runs `cypher chat host` or `cypher chat join`.
package func holdChat(_ settings: TalkSettings, archive: ChatArchive) throws {
    if settings.keep != nil { try archive.open(asking: true) }
    let invite: Invite = settings.invite ?? Invite(chatAt: "\(settings.relay)", needsProof: settings.proof != nil)
    let link = try RelayLink(settings, channel: invite.channel(), changesCircuits: false)
    do {
        try Conversation.run(over: link, settings) { view in
            let chat = try Chat(
                invite, as: settings.role, name: settings.name, keep: settings.keep, prover: settings.proof,
                json: StrictJSONCoder(), at: .now)
            if settings.role == .host { try view.show(invite) }
            return ChatPresenter(chat, settings, view, archive)
        }
    } catch MessagingError.notProven {
        throw settings.proof?.failure ?? MessagingError.notProven.failure
    }
}

private final class ChatPresenter: Presenter {
    let ownName: Name
    let expiry: Duration? = nil
    private(set) var closingMessage: DisplayText?

    private let chat: Chat
    private let view: ConversationView
    private let archive: ChatArchive
    private let proof: PeerProof?
    /// The other side, once both proofs have held.
    private var contact: PeerProof.Contact?
    /// The other side's name, or its role until that has come.
    private var peer: Name
    private var safetyNumber: String?
    private var isSecure: Bool = false
    /// Whether the other side has ever asked for lines to be kept.
    private var wasAskedToKeep: Bool = false

    init(_ chat: Chat, _ settings: TalkSettings, _ view: ConversationView, _ archive: ChatArchive) {
        (self.chat, ownName, proof, self.view, self.archive) = (chat, settings.name, settings.proof, view, archive)
        peer = settings.role == .host ? .guest : .host
    }

    var endpoint: any Endpoint<ChatEvent> { chat }

    var status: DisplayText {
        guard isSecure else {
            return "no keys yet: lines wait until \(safetyNumber == nil ? "someone comes" : "\(peer) is back")"
        }
        guard proof == nil || contact != nil else { return "lines wait until both keys are proven" }
        let kept: String = chat.retention.agreed.map { "kept for \(Lifetime.text($0))" } ?? "nothing is kept"
        if let contact { return "encrypted | \(kept) | proven key (\(contact.trust)): \(contact.userID)" }
        return "end-to-end encrypted with \(peer) | \(kept)"
    }

    var commands: [SlashCommand] {
        [
            SlashCommand("keep TIME|off", "keep later lines for \(Lifetime.expected), if both ask", run: keep),
            SlashCommand("safety", "show the safety number, and any proven key") { [self] _ in
                guard let safetyNumber else { throw CommandError("nobody has come yet") }
                view.note("safety number: \(safetyNumber)")
                describeContact()
            },
        ]
    }

    func present(_ event: ChatEvent) throws {
        switch event {
        case .secured(let number):
            if safetyNumber != nil { view.note("connected again, with new keys") }
            view.note("safety number: \(number)")
            (safetyNumber, isSecure) = (number, true)
        case .interrupted:
            isSecure = false
            view.note("\(peer) is out of reach; lines wait until they are back")
        case .exchangeTimedOut: view.note("someone connected, but no key was agreed within 10 seconds")
        case .refused(let error): view.note("warning: \(error), and was refused")
        case .met(let name):
            contact = proof?.contact
            peer = (contact?.name ?? name).distinct(from: [ownName])
            view.note("talking with \(peer)")
            describeContact()
        case .retentionChanged(let retention):
            if retention.mine != nil || retention.theirs != nil || wasAskedToKeep { describe(retention) }
            wasAskedToKeep = wasAskedToKeep || retention.theirs != nil
        case .heard(let text, let expires):
            if let expires { archive.add(text, from: peer, expires: expires) }
            try view.show(text, from: "\(peer)")
        case .said(let text, let expires):
            if let expires { archive.add(text, from: ownName, expires: expires) }
        case .peerLeft: closingMessage = "\(peer) left"
        }
    }

    func finishTurn() {
        do {
            try archive.flush()
        } catch {
            view.note("warning: a line could not be kept: \(Failure(error).cause)")
        }
    }

    private func keep(_ argument: String) throws {
        let lifetime: Int? = Lifetime.seconds(argument)
        guard lifetime != nil || argument == "off" else { throw CommandError("give \(Lifetime.expected), or off") }
        if lifetime != nil { try archive.open(asking: false) }
        chat.keep(lifetime, at: .now)
        if safetyNumber != nil { describe(chat.retention) }
    }

    private func describeContact() {
        guard let contact else { return }
        view.note("\(peer) has proven the key \(contact.fingerprint) (\(contact.trust)) of \(contact.userID)")
    }

    private func describe(_ retention: RetentionAgreement) {
        let mine: String? = retention.mine.map(Lifetime.text)
        let theirs: String? = retention.theirs.map(Lifetime.text)
        if let mine, mine == theirs {
            view.note("from now on, both of you keep lines for \(mine)")
        } else if let theirs {
            view.note("nothing is kept: \(peer) asks to keep lines for \(theirs), and /keep \(theirs) agrees")
        } else if let mine {
            view.note("nothing is kept unless \(peer) asks for \(mine) too")
        } else {
            view.note("nothing is kept")
        }
    }
}
