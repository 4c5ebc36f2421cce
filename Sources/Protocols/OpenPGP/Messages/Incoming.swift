import Primitives

/// Reads the one message of an input, encrypted or signed. Keys that were sent along with it are passed over.
package struct Incoming {
    /// Nil reads only messages that are not encrypted; anything else reads only those that are.
    package var decrypter: Decrypter?
    package var maxDecompressed: Int?
    /// Whether data that is marked as text gets LF line ends.
    package var restoresLineEnds: Bool = true

    /// The signatures, not yet verified, and how the message was decrypted, if it was.
    package typealias Report = (signatures: [DocumentSignature], opening: Decrypter.Opening?)

    private let resources: Resources

    package init(decrypter: Decrypter? = nil, _ resources: Resources) {
        self.decrypter = decrypter
        self.resources = resources
    }

    /// Streams the data into `output`, which the caller finishes once it is content with the signatures.
    package func read(_ intake: InputReader, into output: Quarantine) throws -> Report {
        var report: Report?
        var passed: Content?
        while var section = try intake.next() {
            if let content = try section.keyContent() {
                passed = passed ?? content
            } else {
                guard report == nil else { throw OpenPGPError.severalMessages }
                report = try read(section, into: output)
            }
        }
        guard let report else { throw OpenPGPError.unexpected(passed ?? .key, wanted: .message) }
        return report
    }

    private func read(_ section: InputReader.Section, into output: Quarantine) throws -> Report {
        switch section {
        case .cleartext(let reader):
            guard decrypter == nil else { throw OpenPGPError.unexpected(.signedMessage, wanted: .encryptedMessage) }
            return (try reader.read(into: output, resources), nil)
        case .packets(let source, let label):
            let reader = MessageReader(into: output, resources)
            reader.label = label
            reader.decrypter = decrypter
            reader.maxDecompressed = maxDecompressed
            reader.restoresLineEnds = restoresLineEnds
            let report: MessageReader.Report = try reader.read(source)
            return (report.signatures, report.opening)
        }
    }
}

extension DetachedSignatures {
    /// The signatures of every block in an input. A signed message must not pass for one, and throws.
    package init(reading intake: InputReader) throws {
        self.init()
        var passed: Content?
        var isEmpty: Bool = true
        while var section = try intake.next() {
            if let content = try section.keyContent() {
                passed = passed ?? content
            } else if case .packets(let source, _) = section {
                try read(source)
                isEmpty = false
            } else {
                throw OpenPGPError.unexpected(.signedMessage, wanted: .detachedSignature)
            }
        }
        guard !isEmpty else { throw OpenPGPError.unexpected(passed ?? .key, wanted: .detachedSignature) }
    }
}

extension InputReader.Section {
    /// The kind of key that this section starts with, whatever its label says. Nothing is used up.
    package mutating func keyContent() throws -> Content? {
        guard case .packets(let source, let label) = self else { return nil }
        let buffered = BufferedSource(source)
        self = .packets(buffered, label: label)
        let start: Block = try buffered.peek(16)
        let type: PacketType? = try? PacketReader(MemorySource(start)).peekSignificant()
        return type == .publicKey ? .publicKey : type == .secretKey ? .secretKey : nil
    }
}
