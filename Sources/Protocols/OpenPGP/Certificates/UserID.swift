import Primitives

/// The contents of a User ID packet: by convention `Name (comment) <address>` (RFC 9580, 5.11).
package struct UserID: Hashable, Sendable {
    package let bytes: [UInt8]

    package init(_ text: String) { bytes = Array(text.utf8) }
    init(bytes: [UInt8]) { self.bytes = bytes }

    /// The bytes read as UTF-8, or else as Latin-1, which old keys used. Escape the text before showing it.
    package var text: String {
        String(validating: bytes, as: UTF8.self) ?? String(String.UnicodeScalarView(bytes.map(Unicode.Scalar.init)))
    }

    /// The e-mail address in lower case: what the final angle brackets hold, or the whole of a bare address.
    package var address: String? {
        let candidate: Substring = parts.address
        return Self.isAddress(candidate) ? Self.folded(candidate) : nil
    }

    /// Whether the address is `other`, apart from case. Bytes are compared, as a mail server would.
    package func hasAddress(_ other: String) -> Bool {
        address?.utf8.elementsEqual(Self.folded(other).utf8) ?? false
    }

    /// Returns a name or an address in lower case. The ohm, kelvin and angstrom signs stay as they are: they would turn
    /// into letters, and let one address pass for another.
    package static func folded(_ text: some StringProtocol) -> String {
        let signs: [Unicode.Scalar] = ["\u{2126}", "\u{212A}", "\u{212B}"]
        guard text.unicodeScalars.contains(where: signs.contains) else { return text.lowercased() }
        return text.unicodeScalars.map { signs.contains($0) ? String($0) : $0.properties.lowercaseMapping }.joined()
    }

    /// The name before the address, with its comment and without.
    package var names: [String] {
        let name: Substring = parts.name
        guard name.last == ")", let open = Self.last("(", in: name) else { return name.isEmpty ? [] : [String(name)] }
        return [name, Self.trimmed(name[..<open])].filter { !$0.isEmpty }.map(String.init)
    }

    package static func isAddress(_ text: some StringProtocol) -> Bool {
        let halves: [some StringProtocol] = text.split(separator: "@", omittingEmptySubsequences: false)
        return halves.count == 2 && !halves.contains(where: \.isEmpty)
            && !text.contains { $0.isWhitespace || $0 == "<" || $0 == ">" }
    }

    private var parts: (name: Substring, address: Substring) {
        let whole: Substring = Self.trimmed(text[...])
        guard whole.last == ">", let open = Self.last("<", in: whole) else {
            return Self.isAddress(whole) ? ("", whole) : (whole, "")
        }
        return (Self.trimmed(whole[..<open]), Substring(whole.utf8[open...].dropFirst().dropLast()))
    }

    /// Searches the bytes: going backwards by characters takes quadratic time in a row of flags.
    private static func last(_ mark: Unicode.Scalar, in text: Substring) -> String.Index? {
        text.utf8.lastIndex(of: UInt8(ascii: mark))
    }

    private static func trimmed(_ text: Substring) -> Substring {
        var rest: Substring = text.drop(while: \.isWhitespace)
        while rest.last?.isWhitespace == true { rest.removeLast() }
        return rest
    }
}

/// What a user typed to name a key. Matching is exact but for case, and text that is shaped like a fingerprint or a
/// key ID never matches a user ID: anyone can make one that says so.
package enum KeyQuery {
    case handle(KeyHandle)
    case address(String)
    /// A whole user ID, or the name in one.
    case name(String)

    package init(_ text: String) {
        let userID = UserID(text)
        if let handle = KeyHandle(parsing: text) {
            self = .handle(handle)
        } else if let address = userID.address, userID.names.isEmpty {
            self = .address(address)
        } else {
            self = .name(UserID.folded(text))
        }
    }

    /// The address that is asked for, alone or in a whole user ID.
    package var address: String? {
        switch self {
        case .handle: nil
        case .address(let address): address
        case .name(let text): UserID(text).address
        }
    }

    package func matches(_ userID: UserID) -> Bool {
        switch self {
        case .handle: false
        case .address(let address): userID.hasAddress(address)
        case .name(let name): ([userID.text] + userID.names).contains { UserID.folded($0) == name }
        }
    }
}

extension Certificate {
    /// Returns whether the user ID that `query` matches was the key's at `time`, and has not been revoked since. A
    /// fingerprint always is. So is any name of a key that is invalid as a whole, whose verdict then says why.
    package func answers(to query: String, at time: Time, now: Time) -> Bool {
        let parsed = KeyQuery(query)
        if case .handle = parsed { return true }
        guard let then = try? validated(at: time, now: now),
            let present = try? validated(at: now)
        else { return true }
        return present.userIDs.contains { claim in
            guard parsed.matches(claim.userID) else { return false }
            let lapsedLater: Bool = claim.hasLapsed && then.binds(claim.userID)
            return !claim.isRevoked || lapsedLater
        }
    }
}
