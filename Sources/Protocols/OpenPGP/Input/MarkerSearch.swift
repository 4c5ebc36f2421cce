import Primitives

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
    private var isAtWordStart: Bool = true

    init(_ input: Lookahead) { self.input = input }

    /// Moves `input` past the next BEGIN marker and returns that, or nil at the end.
    mutating func next() throws -> ArmorMarker? {
        var steps: Int = 0
        while let symbol = try input.symbol() {
            if symbol.kind == .dash, let marker = try ArmorMarker(in: input), !marker.kind.isEnd {
                input.advance(marker.length)
                return marker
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
        isAtLineStart = symbol.kind == .finalEquals || symbol.kind == .lineEnd && symbol.repair == nil
        followsText = !isAtLineStart && (followsText || !symbol.isSpacing)
    }

    /// Crosses long prose at the speed of a byte search, and lands well before the next marker.
    private mutating func skipProse() throws {
        let text: Block = try input.available()
        let distance: Int = (text.position(ofText: "BEGIN") ?? text.count) - 256
        guard distance > 0 else { return }
        let skipped: Block = input.take(distance)
        passedText = passedText || !skipped.allSatisfy(\.isBlankOrLineEnd)
        followsText = false
    }
}
