import Primitives

/// Reads what follows a BEGIN line, far enough to tell where the headers (RFC 9580, 6.2.2) end and the data begins.
///
/// The blank line between them is often lost, and sometimes every line end. Data holds no colon, so it lies after
/// the last one, at the likeliest place where the digits decode to the start of a packet.
struct ArmorHeaders {
    static let limit: Int = 64 << 10

    /// The kind of gap that a symbol follows. The one that most likely comes before the data is first.
    private enum Place: CaseIterable { case blankLine, lineEnd, space, text }

    private struct Entry {
        let offset: Int
        let kind: ArmorSymbol.Kind
        let place: Place
    }

    private let input: Lookahead
    /// The visible symbols since the last colon.
    private var entries: [Entry] = []
    private var end: Int = 0
    private var hasHeaders: Bool = false
    private var hasLineEnds: Bool = false
    private var hasMalformedHeader: Bool = false
    /// Whether the scan stopped in a header line that is longer than the limit.
    private var endsInHeader: Bool = false
    private var marker: ArmorMarker?

    /// Moves `input` to the data. It returns false if there is none because the BEGIN line was only mentioned in prose.
    static func skip(in input: Lookahead, log: RepairLog) throws -> Bool {
        var headers = ArmorHeaders(input: input)
        try headers.scan()
        return try headers.moveToData(log: log)
    }

    private mutating func scan() throws {
        var place: Place = .space
        var isHeaderLine = false
        var dataRun = 0
        // A header line that does not end within the limit can only be one that the data was joined to.
        var longestRun = 256
        while dataRun < longestRun, let symbol = try input.symbolMindingChecksum(at: end) {
            guard end < Self.limit else { throw InputError.overLimit(.armorHeaders) }
            if symbol.kind == .dash { marker = try ArmorMarker(in: input, at: end) }
            guard marker == nil else { return }
            if !symbol.isSpacing { entries.append(Entry(offset: end, kind: symbol.kind, place: place)) }
            end += symbol.length
            let mayBeData: Bool = symbol.kind == .digit || "-_".utf8.contains(symbol.byte)
            if !symbol.isSpacing { dataRun = mayBeData ? dataRun + 1 : 0 }
            switch symbol.kind {
            case .lineEnd:
                place = place == .lineEnd || place == .blankLine ? .blankLine : .lineEnd
                if isHeaderLine { dataRun = 0 }
                (isHeaderLine, hasLineEnds, longestRun) = (false, true, 256)
            case .blank, .quote: place = place == .text ? .space : place
            case .invisible: break
            case .finalEquals: place = place == .text ? .lineEnd : place
            case .colon:
                if !isHeaderLine, try input.symbol(at: end)?.kind != .blank { hasMalformedHeader = true }
                if !isHeaderLine { longestRun = 4096 }
                entries.removeAll()
                (place, isHeaderLine, hasHeaders) = (.text, true, true)
            case .digit, .equals, .dash, .other: place = .text
            }
            if dataRun == 4096, try input.peek(Self.limit).position(of: .lineFeed, from: end) != nil {
                longestRun = .max
            }
        }
        endsInHeader = isHeaderLine && dataRun >= longestRun
    }

    private func moveToData(log: RepairLog) throws -> Bool {
        let firstLine: Int? = entries.firstIndex { !hasHeaders || $0.place == .blankLine || $0.place == .lineEnd }
        let regular: Int? = firstLine.flatMap { entries[$0].place == .blankLine ? $0 : nil }
        let irregularPlaces: [Place] = hasHeaders ? Place.allCases : [.blankLine, .lineEnd]
        let places: [Place] = regular == nil ? irregularPlaces : [.blankLine]
        let found: Int? = try firstPacket(among: places, preferring: firstLine)
        if found == nil, endsInHeader { throw InputError.overLimit(.armorHeaders) }
        if found == nil, try isProse() { return false }
        guard let start = found ?? firstLine else {
            guard hasLineEnds || entries.isEmpty || marker == nil else { throw InputError.damagedArmor }
            input.advance(end)
            return true
        }
        if !hasLineEnds || entries[start].place == .space || entries[start].place == .text {
            log.report(.joinedLines)
        } else if hasMalformedHeader || start != regular {
            log.report(.headers)
        }
        input.advance(entries[start].offset)
        return true
    }

    /// Whether words go on after the BEGIN line's dashes, or lead to another one, and none is as long as data.
    private func isProse() throws -> Bool {
        let goesOn: Bool = try input.lineEndLength(at: 0) == nil && !entries.isEmpty && !hasBlankLineFirst
        let words: [ArraySlice<Entry>] = entries.split { $0.kind != .digit || $0.place != .text }
        return (goesOn || marker?.kind.isEnd == false) && words.allSatisfy { $0.count < 32 }
    }

    private var hasBlankLineFirst: Bool { !hasHeaders && entries.first?.place == .blankLine }

    private func firstPacket(among places: [Place], preferring first: Int?) throws -> Int? {
        if let first, !hasHeaders || entries[first].place == .blankLine, try startsPacket(first) { return first }
        for place in places {
            for index in entries.indices where entries[index].place == place {
                if try startsPacket(index) { return index }
            }
        }
        return nil
    }

    private func startsPacket(_ index: Int) throws -> Bool {
        let digits: ArraySlice<Entry> = entries[index...].prefix(16).prefix { $0.kind == .digit }
        let text = try Block(capacity: digits.count) { text in
            for (index, entry) in digits.enumerated() { text[index] = try input.symbol(at: entry.offset)?.byte ?? 0 }
            return digits.count
        }
        var decoder = Base64Decoder()
        let bytes = Block(capacity: text.count + Base64Decoder.slack) { decoder.decode(text, into: $0).written }
        return PacketOutline.startsOpenPGP(bytes)
    }
}
