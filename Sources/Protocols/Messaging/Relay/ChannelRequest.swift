import Primitives

/// The channel that a connection asks for, in the path of its WebSocket URL.
package struct ChannelRequest: Equatable, Sendable {
    package static let nameCount: Int = 16

    /// Opaque to the relay.
    package let name: [UInt8]
    /// A guest sets it, to be refused rather than left waiting in a channel that has ended.
    package let mustExist: Bool

    package init(name: [UInt8], mustExist: Bool) {
        precondition(name.count == Self.nameCount)
        self.name = name
        self.mustExist = mustExist
    }

    /// Nil unless `path` is exactly how some request is written.
    init?(path: Substring) {
        guard let name = [UInt8](hex: path.suffix(2 * Self.nameCount)), name.count == Self.nameCount else { return nil }
        self.init(name: name, mustExist: path.hasPrefix("/v1/join/"))
        guard self.path == path else { return nil }
    }

    var path: String { "/v1/\(mustExist ? "join" : "open")/\(name.hex.lowercased())" }
}
