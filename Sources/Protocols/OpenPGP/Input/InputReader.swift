import Primitives

/// Finds the OpenPGP data in an input, whatever happened to it on the way, or says what the input is instead. All keys,
/// messages and signatures are read through it. docs/input.md lists the cases.
package final class InputReader {
    package enum Section {
        /// The label is nil for binary data and for the certificates of a keybox.
        case packets(any Source, label: ArmorLabel?)
        case cleartext(CleartextReader)
    }

    /// How many layers of UTF-16 and base64 may lie around the data.
    static let encodingLimit: Int = 4

    /// Whether a revocation is read in spite of GnuPG's guarding colon. A caller that sets this must not act on it.
    package var passesGuard: Bool = false

    private var input: Lookahead
    private let threads: any Threads
    private let log: RepairLog
    private var encodings: Int = 0
    private var previous: Section?
    /// A section that has been looked at, and not handed out yet.
    private var upcoming: Section?

    /// `repaired` is called once for each kind of repair, perhaps on another thread.
    package init(
        _ source: any Source, threads: any Threads = SingleThread(),
        repaired: @escaping @Sendable (Repair) -> Void = { _ in }
    ) {
        input = Lookahead(source)
        self.threads = threads
        log = RepairLog(repaired)
    }

    /// Returns the next section, after dropping what is unread of the last. The first call throws if there is none.
    /// Text after the last section is noticed only by the call that returns nil.
    package func next() throws -> Section? {
        if let section = upcoming.take() { return section }
        switch previous {
        case .packets(let source, _): try source.drain()
        case .cleartext(let reader): try reader.signatures().drain()
        case nil: break
        }
        let section: Section? = try findSection()
        previous = section ?? previous
        return section
    }

    /// Returns whether the next section is a certificate or a secret key. Nothing is used up.
    package func startsWithKey() throws -> Bool {
        upcoming = try next()
        return try upcoming?.keyContent() != nil
    }

    private func findSection() throws -> Section? {
        while true {
            try skipEmptyLines()
            let prefix: Block = try input.peek(InputShape.prefixSize)
            switch InputShape(prefix) {
            case .packets: return packets(BinarySource(input))
            case .unusualPackets where previous == nil: return packets(BinarySource(input))
            case .foreign(let format) where previous == nil: throw InputError.foreign(format)
            case .keybox:
                log.report(.keybox)
                return packets(KeyboxSource(input))
            case .byteOrderMark:
                if !log.has(.utf16) { log.report(.byteOrderMark) }
                input.advance(3)
            case .utf16(let isBigEndian): try unwrap(.utf16, with: UTF16Source(input, isBigEndian: isBigEndian))
            case .base64: try unwrap(.extraBase64, with: ArmorReader(input, label: nil, log: log))
            case .text, .unusualPackets, .foreign: return try findArmor(inTextStarting: prefix)
            }
        }
    }

    /// Skips the line ends that a block leaves before whatever follows it.
    private func skipEmptyLines() throws {
        while previous != nil, let length = try input.lineEndLength(at: 0) { input.advance(length) }
    }

    private func packets(_ source: any Source) -> Section { .packets(SectionSource(source), label: nil) }

    private func unwrap(_ encoding: Repair, with decoder: any Source) throws {
        encodings += 1
        guard encodings <= Self.encodingLimit else { throw InputError.overLimit(.encodings) }
        log.report(encoding)
        input = Lookahead(decoder)
    }

    private func findArmor(inTextStarting prefix: Block) throws -> Section? {
        var search = MarkerSearch(input)
        var passedMention = false
        var passedSignatureLine = false
        while let marker = try search.next() {
            let isSignatureLine: Bool = !search.followsText && marker.kind == .begin(.signature)
            if var section = try open(marker, foundBy: search) {
                // A reader goes by the first BEGIN line, and takes a second for one of its headers.
                if passedSignatureLine, case .packets(let source, _) = section {
                    section = .packets(source, label: .signature)
                }
                if search.passedText || passedMention { reportText(before: section) }
                return section
            }
            passedMention = true
            passedSignatureLine = passedSignatureLine || isSignatureLine
        }
        guard previous != nil else { throw search.passedText ? InputError.foreign(.init(text: prefix)) : .empty }
        if search.passedText { reportText(before: nil) }
        return nil
    }

    private func open(_ marker: ArmorMarker, foundBy search: MarkerSearch) throws -> Section? {
        guard case .begin(let label) = marker.kind else {
            guard search.isAtLineStart, marker.repairs.isEmpty else { throw InputError.alteredCleartext }
            return .cleartext(try CleartextReader(input, log: log))
        }
        if search.isGuarded, label == .publicKey, !passesGuard { throw InputError.guardedRevocation }
        guard try ArmorHeaders.skip(in: input, log: log) else { return nil }
        for repair in marker.repairs { log.report(repair) }
        return .packets(SectionSource(try ArmorReader(input, label: label, log: log), threads: threads), label: label)
    }

    private func reportText(before section: Section?) {
        let adjoinsCleartext: Bool = [previous, section].contains { if case .cleartext = $0 { true } else { false } }
        log.report(adjoinsCleartext ? .unsignedText : .surroundingText)
    }
}

/// A section's data as its reader sees it. An error is thrown again on each later call, so that damaged input never
/// seems to end well. Decoding moves to another thread once the data has proved to be long.
final class SectionSource: Source {
    private var source: any Source
    private var threads: (any Threads)?
    private var count: Int = 0
    private var outcome: Result<Void, any Error>?

    init(_ source: any Source, threads: (any Threads)? = nil) {
        self.source = source
        self.threads = threads
    }

    func next() throws -> Block? {
        guard try outcome?.get() == nil else { return nil }
        if count > 4 * Block.preferredSize, let threads = threads.take() { source = threads.ahead(source) }
        do {
            let block: Block? = try source.next()
            if let block { count += block.count } else { outcome = .success(()) }
            return block
        } catch {
            outcome = .failure(error)
            throw error
        }
    }
}

/// Something irregular in the input that was read in the only way it can be meant. The user should hear of it.
package enum Repair: Sendable, CustomStringConvertible {
    case byteOrderMark, utf16, extraBase64, keybox
    case lineEnds, joinedLines, escapes, indentation, quoting, quotedPrintable, oddSpaces, blankLines
    case typographicDashes, dashEscapes, markerLine, headers, missingPadding, wrongChecksum
    case surroundingText, unsignedText, unescapedDash

    package var description: String {
        switch self {
        case .byteOrderMark: "skipped a byte-order mark"
        case .utf16: "converted the input from UTF-16"
        case .extraBase64: "decoded an extra layer of base64"
        case .keybox: "read the certificates out of a GnuPG keybox"
        case .lineEnds: "repaired unusual line ends in the armor"
        case .joinedLines: "repaired armor whose lines were joined"
        case .escapes: "undid backslash escapes in the armor"
        case .indentation: "removed indentation from the armor"
        case .quoting: "removed reply quoting from the armor"
        case .quotedPrintable: "undid quoted-printable encoding in the armor"
        case .oddSpaces: "removed no-break or invisible spaces from the armor"
        case .blankLines: "skipped blank lines in the armor"
        case .typographicDashes: "read typographic dashes in the armor as hyphens"
        case .dashEscapes: "undid the dash-escaping of the armor"
        case .markerLine: "repaired a malformed BEGIN or END line"
        case .headers: "skipped malformed armor headers"
        case .missingPadding: "restored the missing base64 padding"
        case .wrongChecksum: "ignored an armor checksum that does not match"
        case .surroundingText: "ignored text around the OpenPGP data"
        case .unsignedText: "ignored text outside the signed message, which is not signed"
        case .unescapedDash: "kept a line of the signed text whose leading dash is not escaped"
        }
    }
}

/// Passes on each kind of repair once.
struct RepairLog: Sendable {
    private let seen: Locked<Set<Repair>> = Locked([])
    private let listener: @Sendable (Repair) -> Void

    init(_ listener: @escaping @Sendable (Repair) -> Void = { _ in }) { self.listener = listener }

    func has(_ repair: Repair) -> Bool { seen.withLock { $0.contains(repair) } }

    func report(_ repair: Repair?) {
        if let repair, seen.withLock({ $0.insert(repair).inserted }) { listener(repair) }
    }
}
