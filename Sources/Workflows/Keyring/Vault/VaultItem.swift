import Primitives

/// What the vault knows of a note or a file, apart from its contents.
package struct VaultItem: Equatable, Sendable {
    package static let sizeLimit: Int = 256 << 20
    /// In bytes of UTF-8.
    package static let nameLimit: Int = 255
    /// 1970 to 9999, the years that RFC 3339 can show.
    package static let times: ClosedRange<Time> = Time(seconds: 0)...Time(seconds: 253_402_300_799)

    package let name: String
    package let size: Int
    package let created: Time
    /// The first second in which the item is gone. Nil for never.
    package let expires: Time?

    /// A name is one line that looks the same to everyone. Names are told apart by their bytes.
    package static func check(name: String) throws(VaultError) {
        guard !name.hasControls, (1...nameLimit).contains(name.utf8.count) else { throw .badName(name) }
    }
}

/// Why the vault refused. Names are as they came: escape them before showing them.
package enum VaultError: Error, Equatable {
    /// It never was there, or it has been deleted, or it has expired.
    case noSuchItem(String)
    case nameTaken(String)
    case badName(String)
    case tooLarge
    case timeOutOfRange
}

extension VaultError: CustomStringConvertible {
    package var description: String {
        switch self {
        case .noSuchItem(let name): "the vault has no item '\(name)'"
        case .nameTaken(let name): "the vault already has an item '\(name)'"
        case .badName(let name): "'\(name)' cannot be the name of an item"
        case .tooLarge: "the input is larger than \(ByteCount(VaultItem.sizeLimit)), the most that a vault item holds"
        case .timeOutOfRange: "an item's times must lie in the years 1970 to 9999"
        }
    }
}
