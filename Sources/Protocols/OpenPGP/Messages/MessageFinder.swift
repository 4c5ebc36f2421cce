import Primitives

/// Finds the one message of an input, and reads it. Keys that were sent along with it are passed over, and so is a
/// message that stands further from the sender's own text than another. Two at the same distance are ambiguous.
final class MessageFinder {
    private typealias Report = MessageReader.Report

    private enum Candidate {
        /// The message has been kept, or already read, and this completes the work.
        case message(() throws -> Report)
        case failure(any Error)
    }

    private let keys: DecryptionKeys?
    private let requiresSignature: Bool
    private let options: ReadingOptions
    private let output: Quarantine
    private let resources: Resources
    private let input: InputReader
    private var nearest: (origin: Origin, candidate: Candidate)?
    /// Why a block in a mail was passed over, which is the error if no message turns up.
    private var passedMessage: (any Error)?
    private var passedKey: Content?

    init(
        in input: InputReader, into output: Quarantine, keys: DecryptionKeys?, requiresSignature: Bool,
        _ options: ReadingOptions, _ resources: Resources
    ) {
        self.input = input
        self.output = output
        self.keys = keys
        self.requiresSignature = requiresSignature
        self.options = options
        self.resources = resources
    }

    private var wanted: Content { keys == nil ? .signedMessage : .encryptedMessage }

    func read() throws -> MessageReader.Report {
        try input.visit(InputReader.Visitor(entersSignedParts: keys != nil, section: take, damage: take))
        guard let (origin, candidate) = nearest.take() else {
            throw passedMessage ?? OpenPGPError.unexpected(passedKey ?? .key, wanted: .message)
        }
        var report: Report
        switch candidate {
        case .message(let complete): report = try complete()
        case .failure(let error): throw error
        }
        // This tells of the plaintext, so it has waited until that was authenticated.
        input.log.report(report.lineEnds)
        if input.hasSeveralParts { input.log.report(.otherParts) }
        if report.literal == nil {
            let isUndecoded: Bool = !origin.isInMail && input.log.has(.quotedPrintable)
            report.alteration = isUndecoded ? .quotedPrintable : origin.alteration
        }
        return report
    }

    private func take(_ section: InputReader.Section, _ origin: Origin) throws {
        guard !origin.isCopy else { return }
        var section: InputReader.Section = section
        let content: Content? = try origin.signsMail ? .signedMessage : section.content()
        if content == .publicKey || content == .secretKey {
            passedKey = passedKey ?? content
        } else if origin.isInMail, let content, !isWanted(content) {
            let isLoose: Bool = content == .detachedSignature && keys == nil
            passedMessage = isLoose ? InputError.looseMailSignature : OpenPGPError.unexpected(content, wanted: wanted)
        } else {
            try offer(at: origin) { try candidate(section, origin) }
        }
    }

    private func take(damage: InputError, _ origin: Origin) throws {
        guard damage != .incompleteBlock, !origin.isCopy else { return }
        guard origin.isInMail || origin.distance > 0 else { throw damage }
        let claim: Content = origin.claim ?? .message
        if claim == .key {
            passedKey = passedKey ?? claim
        } else if claim != .message, !isWanted(claim) {
            passedMessage = passedMessage ?? damage
        } else if damage != .armorInHTML || nearest?.origin.distance != origin.distance
            || nearest?.origin.alteration == .html
        {
            try offer(at: origin) { .failure(damage) }
        }
    }

    /// Compressed data may turn out to be signed.
    private func isWanted(_ content: Content) -> Bool {
        content == wanted || (keys == nil && content == .unencryptedMessage)
    }

    /// Makes the candidate only if it is the nearest so far. Armor that HTML has spoilt gives way to an attachment.
    private func offer(at origin: Origin, _ make: () throws -> Candidate) throws {
        guard let (earlier, candidate) = nearest else {
            nearest = (origin, try make())
            return
        }
        guard origin.distance == earlier.distance else {
            if origin.distance < earlier.distance { nearest = (origin, try make()) }
            return input.log.report(.olderMessage)
        }
        switch candidate {
        case .message: nearest = (origin, .failure(OpenPGPError.severalMessages))
        case .failure(InputError.armorInHTML) where origin.alteration != .html: nearest = (origin, try make())
        case .failure: break
        }
    }

    /// An unquoted message outside a mail cannot lose to another, so it is read as it comes. Any other has to wait.
    private func candidate(_ section: InputReader.Section, _ origin: Origin) throws -> Candidate {
        switch section {
        case .cleartext(let readable):
            let message = try SpooledMessage(readable, resources)
            return .message { try self.reader(into: self.output).read(message) }
        case .packets(let source, let label) where origin.distance == 0 && !origin.isInMail:
            let report: Report = try reader(into: output, label: label).read(source)
            return .message { report }
        case .packets(let source, let label):
            let spool: any Spool = resources.makeSpool()
            try source.copy(to: spool)
            guard origin.isInMail, keys != nil else {
                return .message { try self.reader(into: self.output, label: label).read(spool.replay()) }
            }
            return .message { try self.decryptMail(spool.replay(), label: label) }
        }
    }

    /// A mail may have been signed first and then encrypted (RFC 3156, 6.1). That signature covers only a part of the
    /// plaintext, so it counts only where one is required, and the signed part alone is then written.
    private func decryptMail(_ source: any Source, label: ArmorLabel?) throws -> Report {
        let spool: any Spool = resources.makeSpool()
        let held = Quarantine(UnfinishedSink(spool), isProvisional: true, resources)
        var report: Report = try reader(into: held, label: label).read(source)
        try held.finish()
        let plaintext = Lookahead(try spool.replay())
        if report.signatures.isEmpty, try SignedPart.isWhole(of: plaintext) {
            if requiresSignature {
                let signed = try SignedPart(entity: plaintext, log: input.log)
                report.signatures = try SpooledMessage(signed, resources).read(into: output)
                if try signed.hasMore() { input.log.report(.otherParts) }
                return report
            }
            input.log.report(.signedInside)
        }
        try plaintext.copy(to: output)
        return report
    }

    private func reader(into output: Quarantine, label: ArmorLabel? = nil) -> MessageReader {
        let reader = MessageReader(into: output, resources)
        (reader.keys, reader.options, reader.label) = (keys, options, label)
        return reader
    }
}

extension InputReader.Section {
    /// Returns what this section starts as, whatever its label says, or nil if that is not plain. Nothing is used up.
    mutating func content() throws -> Content? {
        guard case .packets(let source, let label) = self else { return .signedMessage }
        let buffered = BufferedSource(source)
        self = .packets(buffered, label: label)
        let start: Block = try buffered.peek(16)
        return (try? PacketReader(MemorySource(start)).peekSignificant()).flatMap(Content.init)
    }

    /// Returns the kind of key that this section starts with, if it does.
    package mutating func keyContent() throws -> Content? {
        try content().flatMap { $0 == .publicKey || $0 == .secretKey ? $0 : nil }
    }
}
