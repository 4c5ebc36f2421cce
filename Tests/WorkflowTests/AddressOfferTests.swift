import Primitives
import Testing

@testable import Discovery
@testable import OpenPGP

/// Each key is one letter, and a later letter is a newer key. In an offer, `!` marks the key before it as revoked and
/// `?` as expired.
@Suite struct AddressOfferTests {
    enum Source { case keyserver, directory, log }

    enum Outcome {
        case ambiguous(String)
        case refused(updating: String, old: String, new: String)
        case accepted(String, holders: String = "")
    }

    struct Row {
        var from: Source = .directory
        let offer: String
        var stored: String = ""
        var holder: String = ""
        var firstUse: String?
        var withdrawn: String = ""
        var accepting: Bool = false
        let gives: Outcome
    }

    static let rows: [Row] = [
        // The address is new.
        Row(offer: "a", gives: .accepted("a")),
        Row(offer: "a!", gives: .accepted("a")),
        Row(offer: "a b", gives: .accepted("ab", holders: "ba")),
        Row(offer: "a", holder: "z", gives: .accepted("a", holders: "a")),

        // Anyone can publish on a keyserver.
        Row(from: .keyserver, offer: "a", gives: .accepted("a")),
        Row(from: .keyserver, offer: "a b c!", gives: .ambiguous("ab")),
        Row(from: .keyserver, offer: "a b?", gives: .accepted("ab", holders: "ba")),
        Row(from: .keyserver, offer: "a b c", stored: "a", gives: .refused(updating: "a", old: "a", new: "bc")),
        Row(from: .keyserver, offer: "a b c", stored: "a", accepting: true, gives: .ambiguous("bc")),
        Row(from: .keyserver, offer: "a b", stored: "a", accepting: true, gives: .accepted("ab", holders: "ba")),

        // Nothing has changed.
        Row(offer: "a", stored: "a", gives: .accepted("a")),
        Row(offer: "a!", stored: "a", gives: .accepted("a")),
        Row(offer: "b! a", stored: "a", gives: .accepted("a")),
        Row(offer: "a b", stored: "ab", holder: "a", gives: .accepted("ab")),
        Row(offer: "b", stored: "ab", gives: .accepted("b")),

        // The key has changed.
        Row(offer: "b", stored: "a", gives: .refused(updating: "", old: "a", new: "b")),
        Row(offer: "b!", stored: "a", gives: .refused(updating: "", old: "a", new: "b")),
        Row(offer: "b c", stored: "ab", holder: "a", gives: .refused(updating: "b", old: "a", new: "bc")),
        Row(offer: "a! b", stored: "a", gives: .refused(updating: "a", old: "a", new: "b")),
        Row(offer: "a b? c!", stored: "a", gives: .refused(updating: "a", old: "a", new: "b")),
        Row(offer: "a! b", stored: "ab", holder: "a", gives: .refused(updating: "ab", old: "a", new: "b")),

        // The user accepts the change.
        Row(offer: "a", stored: "a", accepting: true, gives: .accepted("a")),
        Row(offer: "a", stored: "b", accepting: true, gives: .accepted("a", holders: "a")),
        Row(offer: "a b! c", stored: "c", accepting: true, gives: .accepted("ca", holders: "ac")),
        Row(offer: "a b c", stored: "abc", holder: "b", accepting: true, gives: .accepted("abc", holders: "bca")),
        Row(offer: "a b", stored: "ab", accepting: true, gives: .accepted("ab", holders: "ba")),

        // A log is held to the keys that it first showed.
        Row(from: .log, offer: "a b", gives: .accepted("ab", holders: "ba")),
        Row(from: .log, offer: "a", stored: "a", firstUse: "a", gives: .accepted("a")),
        Row(from: .log, offer: "a b", firstUse: "ba", gives: .accepted("ab", holders: "ba")),
        Row(from: .log, offer: "a b", firstUse: "a", gives: .refused(updating: "", old: "a", new: "b")),
        Row(from: .log, offer: "a b!", stored: "a", firstUse: "a", gives: .refused(updating: "a", old: "a", new: "b")),
        Row(from: .log, offer: "a", stored: "a", firstUse: "ab", gives: .refused(updating: "a", old: "ab", new: "")),
        Row(from: .log, offer: "a", stored: "b", firstUse: "a", gives: .refused(updating: "", old: "b", new: "a")),
        Row(from: .log, offer: "a b", firstUse: "a", accepting: true, gives: .accepted("ab", holders: "ba")),

        // The log's order decides, and a withdrawn key is no longer missed.
        Row(from: .log, offer: "b a", gives: .accepted("ba", holders: "ab")),
        Row(from: .log, offer: "b a?", stored: "ab", holder: "b", gives: .accepted("ba")),
        Row(from: .log, offer: "b a", stored: "ab", holder: "b", gives: .refused(updating: "ba", old: "b", new: "a")),
        Row(from: .log, offer: "b a", stored: "b", accepting: true, gives: .accepted("ba", holders: "ab")),
        Row(from: .log, offer: "a", stored: "ab", holder: "a", firstUse: "ab", withdrawn: "b", gives: .accepted("a")),
        Row(
            from: .log, offer: "a", stored: "ab", holder: "b", firstUse: "ab", withdrawn: "b",
            gives: .refused(updating: "a", old: "b", new: "a")),
    ]

    @Test(arguments: rows) func theDecisionFollowsTheTable(row: Row) throws {
        let keys = try row.offer.split(separator: " ").map { word in
            try AddressOffer.Key(
                fingerprint: fingerprints(word.prefix(1))[0], created: Time(seconds: Int(Array(word.utf8)[0])),
                isRevoked: word.hasSuffix("!"), isUsable: word.count == 1)
        }
        let offer = AddressOffer(
            keys: keys, sourceVouchesForAddress: row.from != .keyserver,
            loggedKeys: row.from == .log ? keys.map(\.fingerprint) : [], withdrawnKeys: try fingerprints(row.withdrawn))
        let stored = try AddressOffer.Stored(
            keys: fingerprints(row.stored), holder: fingerprints(row.holder).first,
            firstUse: row.firstUse.map { try fingerprints($0) })
        let expected: AddressOffer.Decision =
            switch row.gives {
            case .ambiguous(let keys): try .ambiguous(fingerprints(keys))
            case .refused(let keys, let old, let new):
                try .refuseChange(updating: fingerprints(keys), old: fingerprints(old), new: fingerprints(new))
            case .accepted(let keys, let holders):
                try .accept(storing: fingerprints(keys), holders: fingerprints(holders))
            }
        #expect(offer.decide(given: stored, acceptingChange: row.accepting) == expected)
    }

    private func fingerprints(_ letters: some StringProtocol) throws -> [Fingerprint] {
        try letters.utf8.map { try #require(Fingerprint([UInt8](repeating: $0, count: 20))) }
    }
}
