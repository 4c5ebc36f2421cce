extension Sequence {
    /// Keeps the first element of each identity, in the same order.
    @inlinable
    package func unique<Identity: Hashable>(by identity: (Element) -> Identity) -> [Element] {
        var seen: Set<Identity> = []
        return filter { seen.insert(identity($0)).inserted }
    }
}

extension Sequence where Element: Hashable {
    /// The elements without repeats, in the same order.
    @inlinable
    package var unique: [Element] { unique { $0 } }
}
