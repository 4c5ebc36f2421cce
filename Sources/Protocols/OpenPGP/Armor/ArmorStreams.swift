import Primitives

/// Decodes the data of an armored block (RFC 9580, 6.2) and reads its checksum and END line.
///
/// Runs of clean lines go to the vector decoder whole. Only what it stops at is looked at symbol by symbol.
final class ArmorReader: Source {
    private enum Stage { case data, trailer, ended }

    private let input: Lookahead
    /// The label, or nil for base64 without BEGIN and END lines, which runs to the end of the input.
    private let label: ArmorLabel?
    private let log: RepairLog
    private let checksum: Hash
    private var decoder: Base64Decoder = Base64Decoder()
    private var stage: Stage = .data
    /// The spacing that has been passed since the last digit.
    private var gap: Gap = Gap()

    private struct Gap {
        var lineEnds: Int = 0
        var finalEquals: Int = 0
        var endsInBlank: Bool = false
    }

    /// `input` stands at the first digit.
    init(_ input: Lookahead, label: ArmorLabel?, log: RepairLog) throws {
        self.input = input
        self.label = label
        self.log = log
        checksum = try Hash(.crc24)
    }

    func next() throws -> Block? {
        while stage == .data {
            let capacity: Int = min(try input.available().count, Block.preferredSize) + 4 * Base64Decoder.slack
            let block = try Block(capacity: capacity, filling: decode)
            checksum.update(block)
            // A short key must not hold on to a large buffer.
            if !block.isEmpty { return block.count < capacity / 4 ? Block(block) : block }
        }
        if stage == .trailer { try readTrailer() }
        stage = .ended
        return nil
    }

    private func decode(into output: MutableBytePointer) throws -> Int {
        var written = 0
        while stage == .data, output.count - written > 2 * Base64Decoder.slack, written == 0 || !input.isDrained {
            guard let symbol = try nextSymbol(), symbol.kind != .equals, symbol.kind != .dash else {
                stage = .trailer
                break
            }
            guard symbol.kind == .digit else {
                // The data before the damage goes out first, since it may name a key or revoke one.
                if !symbol.isSpacing, written > 0 { break }
                try pass(symbol)
                continue
            }
            closeGap(before: symbol)
            let text: Block = symbol.length == 1 ? try input.available() : [symbol.byte]
            let progress: (read: Int, written: Int) = decoder.decode(text, into: output.dropFirst(written))
            input.advance(max(progress.read, symbol.length))
            written += progress.written
        }
        return written
    }

    /// Returns the next symbol. Data holds only armor's characters, so an `=` that would encode another stands for
    /// itself.
    private func nextSymbol() throws -> ArmorSymbol? {
        let symbol: ArmorSymbol? = try input.symbolMindingChecksum()
        return symbol?.repair == .quotedPrintable && symbol?.kind == .other ? .plainEquals : symbol
    }

    private func pass(_ symbol: ArmorSymbol) throws {
        guard symbol.isSpacing else { throw try damage() }
        log.report(symbol.repair)
        input.advance(symbol.length)
        if symbol.kind == .lineEnd { gap.lineEnds += 1 }
        if symbol.kind == .finalEquals { gap.finalEquals += 1 }
        if symbol.kind == .quote { gap = Gap(lineEnds: max(gap.lineEnds, 1), finalEquals: gap.finalEquals) }
        gap.endsInBlank = symbol.kind == .blank && symbol.repair == nil && !log.has(.quoting)
    }

    /// Returns the error for a symbol that does not belong where `input` stands.
    private func damage() throws -> InputError {
        let next: Block = try input.peek(128)
        return next.prefix(next.position(ofText: "-----") ?? next.count).isURLSafeBase64 ? .urlSafeArmor : .damagedArmor
    }

    private func closeGap(before digit: ArmorSymbol) {
        log.report(digit.repair)
        if gap.finalEquals > 0 { log.report(.quotedPrintable) }
        if gap.lineEnds > 1 { log.report(.blankLines) }
        if gap.endsInBlank { log.report(gap.lineEnds > 0 ? .indentation : .joinedLines) }
        gap = Gap()
    }

    /// Reads the padding, the checksum and the END line.
    private func readTrailer() throws {
        var equalsSigns = 0
        var stated: [UInt8] = []
        while let symbol = try nextSymbol(), symbol.kind != .dash {
            if symbol.isSpacing {
                try pass(symbol)
                continue
            }
            switch symbol.kind {
            case .equals where stated.isEmpty: equalsSigns += 1
            case .digit where stated.count < 4: stated.append(symbol.byte)
            default: throw InputError.damagedArmor
            }
            log.report(symbol.repair)
            input.advance(symbol.length)
        }
        try readEndLine()
        guard let padding = decoder.padding else { throw InputError.damagedArmor }
        if equalsSigns + gap.finalEquals - (stated.isEmpty ? 0 : 1) < padding { log.report(.missingPadding) }
        // A checksum is no reason to refuse (RFC 9580, 6.1): the packets carry their own protection.
        let actual: String = Base64.standard.encode(checksum.digest())
        if !stated.isEmpty, !stated.elementsEqual(actual.utf8) { log.report(.wrongChecksum) }
    }

    private func readEndLine() throws {
        guard let label else { return }
        guard let marker = try ArmorMarker(in: input) else {
            let isNearEnd: Bool = try input.byte(at: label.tailLine.utf8.count) == nil
            throw try isNearEnd ? InputError.cutOffArmor : damage()
        }
        guard marker.kind.isEnd else { throw InputError.cutOffArmor }
        for repair in marker.repairs { log.report(repair) }
        if marker.kind != .end(label) { log.report(.markerLine) }
        input.advance(marker.length)
    }
}

/// Writes ASCII armor (RFC 9580, 6.2) in lines of 64 digits.
package final class ArmorWriter: Sink {
    /// The size of the data whose lines fill one block of text.
    private static let batchSize: Int = Block.preferredSize / 65 * Base64.bytesPerLine

    private let label: ArmorLabel
    private let wantsChecksum: Bool
    private let comments: [String]
    private let next: any Sink
    private var hasBegun: Bool = false
    private var checksum: Hash?
    /// The data that does not fill a line yet.
    private var held: Block = []

    package init(_ label: ArmorLabel, checksum: Bool, comments: [String] = [], to next: any Sink) {
        self.label = label
        self.wantsChecksum = checksum
        self.comments = comments
        self.next = next
    }

    package func write(_ block: Block) throws {
        try begin()
        checksum?.update(block)
        var rest = block
        if !held.isEmpty {
            rest = block.dropFirst(Base64.bytesPerLine - held.count)
            held = Block(joining: [held, block.dropLast(rest.count)])
            guard held.count == Base64.bytesPerLine else { return }
            try next.write(Base64.lines(held))
        }
        held = Block(rest.suffix(rest.count % Base64.bytesPerLine))
        rest = rest.dropLast(held.count)
        while !rest.isEmpty {
            try next.write(Base64.lines(rest.prefix(Self.batchSize)))
            rest = rest.dropFirst(Self.batchSize)
        }
    }

    package func finish() throws {
        try begin()
        let checksumLine: String = checksum.map { "=\(Base64.standard.encode($0.digest()))\n" } ?? ""
        try next.write(Block(joining: [Base64.lines(held), Array("\(checksumLine)\(label.tailLine)\n".utf8)]))
        try next.finish()
    }

    private func begin() throws {
        guard !hasBegun else { return }
        hasBegun = true
        checksum = wantsChecksum ? try Hash(.crc24) : nil
        // A comment may come from a user ID, and must not be able to start a line of its own.
        let headers: [String] = comments.flatMap { $0.split(whereSeparator: \.isNewline) }.map { "Comment: \($0)\n" }
        try next.write(text: "\(label.headerLine)\n\(headers.joined())\n")
    }
}

extension Sink {
    /// Returns an armor writer before this sink if `isArmored`, and else the sink itself.
    package func armored(if isArmored: Bool, _ label: ArmorLabel, checksum: Bool) -> any Sink {
        isArmored ? ArmorWriter(label, checksum: checksum, to: self) : self
    }

    /// Writes `packets` as the whole stream.
    package func finish(with packets: [Packet]) throws {
        try write(packets.encoded)
        try finish()
    }
}
