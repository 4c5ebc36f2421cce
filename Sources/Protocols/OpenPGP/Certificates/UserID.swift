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

    /// The e-mail address in lower case: what the angle brackets hold, or a bare address. A comment may follow it.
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

    /// The name before the address, with its comment and without. Where the comment comes last, the whole user ID is a
    /// name too.
    package var names: [String] {
        let (name, _, comment): Parts = parts
        return ((comment.isEmpty ? [] : [Self.trimmed(text[...])]) + [name])
            .flatMap { [$0, Self.withoutComment($0)] }.filter { !$0.isEmpty }.map(String.init).unique
    }

    package var hasTextAfterAddress: Bool { !parts.comment.isEmpty }

    package static func isAddress(_ text: some StringProtocol) -> Bool {
        let halves: [some StringProtocol] = text.split(separator: "@", omittingEmptySubsequences: false)
        return halves.count == 2 && !halves.contains(where: \.isEmpty)
            && !text.contains { $0.isWhitespace || $0 == "<" || $0 == ">" }
    }

    private typealias Parts = (name: Substring, address: Substring, comment: Substring)

    /// Angle brackets that do not end the user ID hold its address only if they are the only ones, and in no comment.
    private var parts: Parts {
        let whole: Substring = Self.trimmed(text[...])
        guard !Self.isAddress(whole) else { return ("", whole, "") }
        let head: Substring = Self.withoutComment(whole)
        guard !Self.isAddress(head) else { return ("", head, whole[head.endIndex...]) }
        guard let open = Self.last("<", in: head), let close = Self.last(">", in: head), open < close else {
            return (whole, "", "")
        }
        let name: Substring = Self.trimmed(whole[..<open])
        let inside = Substring(whole.utf8[open..<close].dropFirst())
        let after = Substring(whole.utf8[close...].dropFirst())
        func count(_ mark: Unicode.Scalar) -> Int { name.utf8.count { $0 == UInt8(ascii: mark) } }
        let isPlain: Bool = after.isEmpty || (Self.isAddress(inside) && count("<") == 0 && count("(") <= count(")"))
        return isPlain ? (name, inside, after) : (whole, "", "")
    }

    private static func withoutComment(_ text: Substring) -> Substring {
        guard text.last == ")", let open = last("(", in: text) else { return text }
        return trimmed(text[..<open])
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
    /// A whole user ID, or the name in one. After `@`, it may also be an address, or either half of one.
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
        case .name(let name):
            ([userID.text] + userID.names).contains { UserID.folded($0) == name }
                || (name.hasPrefix("@") && userID.answers(toAtSign: name))
        }
    }
}

extension UserID {
    /// gpg takes what follows `@` for any part of an address, by which `@example.org` would find `eve@example.org.net`.
    /// Some addresses themselves start with `@`, as those of Matrix do.
    fileprivate func answers(toAtSign name: String) -> Bool {
        let halves: [Substring] = address?.split(separator: "@") ?? []
        // Anyone can have another's domain before their own @.
        let half: Substring? = name.contains(".") ? halves.last : halves.first
        return Self.folded(parts.address) == name || hasAddress(String(name.dropFirst()))
            || half?.utf8.elementsEqual(name.utf8.dropFirst()) == true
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
