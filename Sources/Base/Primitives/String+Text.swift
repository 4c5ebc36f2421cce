extension String {
    /// Whether it has a control character, or one that changes the direction of what follows.
    package var hasControls: Bool {
        unicodeScalars.contains { $0.properties.generalCategory == .control || $0.properties.isBidiControl }
    }

    /// Returns whether the bytes of `part` occur in it.
    package func containsBytes(of part: String) -> Bool {
        part.isEmpty || utf8.indices.contains { utf8[$0...].starts(with: part.utf8) }
    }
}
