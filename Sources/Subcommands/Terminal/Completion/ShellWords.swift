extension String {
    /// The words as a shell would cut and unquote them. The last is empty if a space ends the line, and its quote
    /// may be open. Nothing is expanded.
    package var shellWords: [String] {
        var words: [String] = []
        var word: String?
        var quote: Character?
        var rest: Substring = self[...]
        while let character = rest.popFirst() {
            if character == quote {
                quote = nil
            } else if quote == nil, character == "'" || character == "\"" {
                (quote, word) = (character, word ?? "")
            } else if quote == nil, character.isWhitespace {
                if let finished = word.take() { words.append(finished) }
            } else {
                word =
                    (word ?? "") + String(quote != "'" && character == "\\" ? rest.popFirst() ?? character : character)
            }
        }
        return words + [word ?? ""]
    }
}
