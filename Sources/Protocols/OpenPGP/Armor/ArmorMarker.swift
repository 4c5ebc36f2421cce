import Primitives

/// The kind of data that an armored block claims to hold (RFC 9580, 6.2.1). Only the packets inside can be relied on.
package enum ArmorLabel: String, Sendable, CaseIterable {
    case message = "MESSAGE"
    case publicKey = "PUBLIC KEY BLOCK"
    case privateKey = "PRIVATE KEY BLOCK"
    case signature = "SIGNATURE"
    /// Any data, as `gpg --enarmor` labels it.
    case file = "ARMORED FILE"

    /// The first line of a cleartext signed message (RFC 9580, 7.1).
    static let cleartextLine: String = "-----BEGIN PGP SIGNED MESSAGE-----"

    var headerLine: String { "-----BEGIN PGP \(rawValue)-----" }
    var tailLine: String { "-----END PGP \(rawValue)-----" }
}

/// A BEGIN or END line (RFC 9580, 6.2.1 and 6.2.3), however it is spaced and whatever became of its dashes.
struct ArmorMarker {
    enum Kind: Equatable {
        case begin(ArmorLabel)
        case end(ArmorLabel)
        case cleartext

        var isEnd: Bool { if case .end = self { true } else { false } }

        /// What the line says that its block is.
        var claim: Content {
            switch self {
            case .cleartext: .signedMessage
            case .begin(let label), .end(let label):
                switch label {
                case .publicKey, .privateKey: .key
                case .signature: .detachedSignature
                case .message, .file: .message
                }
            }
        }
    }

    let kind: Kind
    let length: Int
    /// The repairs that reading the line took. There are none only if it is exactly as the RFC has it.
    let repairs: [Repair]

    /// Reads the marker that starts at `offset`, if there is one.
    init?(in input: Lookahead, at offset: Int = 0) throws {
        var reader = MarkerReader(input: input, offset: offset)
        guard try reader.readOpeningDashes(), let (kind, line) = try reader.readWords() else { return nil }
        let isClosed: Bool = try reader.readClosingDashes(of: kind)
        guard isClosed || kind.isEnd else { return nil }
        self.kind = kind
        length = reader.offset - offset
        let isExact: Bool = try length == line.utf8.count && input.matches(line, at: offset)
        let needed: [Repair] = reader.repairs.isEmpty ? [.markerLine] : reader.repairs
        repairs = isExact ? [] : needed
    }
}

private struct MarkerReader {
    /// The markers, keyed by their letters. PGP 2 wrote "SECRET KEY BLOCK".
    private static let known: [String: (ArmorMarker.Kind, String)] = {
        let aliases: [(String, ArmorLabel)] = [("SECRET KEY BLOCK", .privateKey)]
        let lines: [(ArmorMarker.Kind, String)] = (ArmorLabel.allCases.map { ($0.rawValue, $0) } + aliases).flatMap {
            [(.begin($1), "-----BEGIN PGP \($0)-----"), (.end($1), "-----END PGP \($0)-----")]
        }
        let all: [(ArmorMarker.Kind, String)] = lines + [(.cleartext, ArmorLabel.cleartextLine)]
        // This goes by bytes, since the first use of Unicode's tables would be a fiftieth of a short run.
        func letters(of line: String) -> String { String(decoding: line.utf8.filter { $0 >= 0x41 }, as: UTF8.self) }
        return Dictionary(uniqueKeysWithValues: all.map { (letters(of: $0.1), $0) })
    }()

    let input: Lookahead
    var offset: Int
    var repairs: [Repair] = []

    mutating func readOpeningDashes() throws -> Bool {
        guard try input.symbol(at: offset)?.kind == .dash else { return false }
        if try input.matches("- -", at: offset) { repairs.append(.dashEscapes) }
        for _ in 0..<12 {
            guard let symbol = try input.symbol(at: offset) else { return false }
            guard symbol.kind == .dash || symbol.kind == .blank || symbol.isHidden else {
                return symbol.byte == UInt8(ascii: "B") || symbol.byte == UInt8(ascii: "E")
            }
            take(symbol)
        }
        return false
    }

    mutating func readWords() throws -> (ArmorMarker.Kind, String)? {
        var letters = ""
        for _ in 0..<64 {
            guard let symbol = try input.symbol(at: offset), symbol.kind == .digit || symbol.isSpacing else { break }
            take(symbol)
            guard symbol.kind == .digit else { continue }
            letters.unicodeScalars.append(Unicode.Scalar(symbol.byte))
            if let marker = Self.known[letters] { return marker }
        }
        return nil
    }

    /// Takes up to five dashes, but leaves one for a block that follows at once.
    mutating func readClosingDashes(of kind: ArmorMarker.Kind) throws -> Bool {
        var dashes = 0
        for _ in 0..<12 where dashes < 5 {
            guard let symbol = try input.symbol(at: offset) else { break }
            guard symbol.kind == .dash || symbol.isHidden || symbol.kind == .blank && dashes == 0 else { break }
            if kind.isEnd, try input.matches("BEGIN", at: offset + symbol.length) { break }
            take(symbol)
            if symbol.kind == .dash { dashes += 1 }
        }
        return dashes > 0
    }

    private mutating func take(_ symbol: ArmorSymbol) {
        offset += symbol.length
        if let repair = symbol.kind == .finalEquals ? .quotedPrintable : symbol.repair { repairs.append(repair) }
    }
}

/// Moves through text to the next BEGIN line, and notes what it passed.
struct MarkerSearch {
    private let input: Lookahead
    /// Whether the search has passed anything but blank space.
    private(set) var passedText: Bool = false
    /// Whether nothing at all stands before the marker on its line.
    private(set) var isAtLineStart: Bool = true
    /// Whether anything but blanks has been seen before the marker on its line.
    private(set) var followsText: Bool = false
    /// Whether a colon on its own stands right before the marker.
    private(set) var isGuarded: Bool = false
    /// How many marks of a reply's quoting stand at the start of the marker's line.
    private(set) var quoteDepth: Int = 0
    /// How many lines the search has passed that end a block of keys.
    private(set) var passedEndLines: Int = 0
    private var isAtWordStart: Bool = true

    init(_ input: Lookahead) { self.input = input }

    /// Moves `input` past the next BEGIN marker and returns that, or nil at the end.
    mutating func next() throws -> ArmorMarker? {
        var steps = 0
        while let symbol = try input.symbol() {
            if symbol.kind == .dash, let marker = try ArmorMarker(in: input) {
                if !marker.kind.isEnd {
                    input.advance(marker.length)
                    return marker
                }
                if isAtLineStart, marker.kind.claim == .key { passedEndLines += 1 }
            }
            pass(symbol)
            steps += 1
            if steps.isMultiple(of: 1024) { try skipProse() }
        }
        return nil
    }

    private mutating func pass(_ symbol: ArmorSymbol) {
        input.advance(symbol.length)
        guard symbol.kind != .invisible else { return }
        passedText = passedText || !symbol.isSpacing || symbol.kind == .finalEquals
        isGuarded = symbol.kind == .colon && isAtWordStart
        isAtWordStart = symbol.isSpacing
        if symbol.kind == .lineEnd { quoteDepth = 0 } else if symbol.kind == .quote, !followsText { quoteDepth += 1 }
        isAtLineStart = symbol.kind == .finalEquals || symbol.kind == .lineEnd && symbol.repair == nil
        followsText = !isAtLineStart && (followsText || !symbol.isSpacing)
    }

    /// Crosses long prose at the speed of a byte search, and lands well before the next marker.
    private mutating func skipProse() throws {
        let text: Block = try input.available()
        let distance: Int = (text.position(ofText: "PGP") ?? text.count) - 256
        guard distance > 0 else { return }
        let skipped: Block = input.take(distance)
        passedText = passedText || !skipped.allSatisfy(\.isBlankOrLineEnd)
        (followsText, quoteDepth) = (false, 0)
    }
}
