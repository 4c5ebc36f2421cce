import Platform
import Primitives
import Terminal

/// A file that holds a passphrase, a password or a recovery code.
struct SecretFile {
    private static let limit: Int = 64 << 10
    private static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]

    private let contents: SecretBytes

    init(_ file: File) throws {
        guard let contents = try file.readSecret(limit: Self.limit) else {
            throw Failure(
                .badData, "\(file.name) is longer than \(ByteCount(Self.limit)), too long for a password",
                hint: "Check that this is the right file.")
        }
        self.contents = contents
    }

    /// Without what an editor adds: a byte-order mark, and a final LF or CRLF.
    var secret: SecretBytes {
        let text: SecretBytes = contents.dropFirst(contents.block.starts(with: Self.byteOrderMark) ? 3 : 0)
        let lineEnd: [UInt8]? = [[0x0D, 0x0A], [0x0A]].first { text.suffix($0.count).constantTimeEquals($0) }
        return text.dropLast(lineEnd?.count ?? 0)
    }

    /// What other programs would have made of the file, for unlocking: also its first line alone, and all of it.
    var readings: [SecretBytes] {
        let firstLine: SecretBytes = contents.prefix(contents.block.position(of: 0x0A) ?? contents.count)
        return [firstLine, contents].reduce([secret]) { $0.contains($1) ? $0 : $0 + [$1] }
    }
}

extension Prompt {
    /// How often a secret may be mistyped.
    static let tries: Int = 3

    /// The terminal, for a `secret` that `option` could have given instead.
    static func needed(for secret: String, or option: Option, status: ExitStatus = .locked) throws -> Prompt {
        guard let prompt = Prompt() else {
            throw Failure(
                status, "\(secret) is needed, and there is no terminal on which to ask for it",
                hint: "Put it in a file, and pass \(option.spelling) PATH.")
        }
        return prompt
    }

    /// Asks for a secret that is being chosen, twice, since a slip could never be undone.
    func newSecret(_ name: String) throws -> SecretBytes {
        for _ in 0..<Self.tries {
            let first: SecretBytes = try secret("\(name): ")
            if first.isEmpty {
                try say("It must not be empty.")
            } else if try secret("Once more: ") == first {
                return first
            } else {
                try say("The two differ.")
            }
        }
        throw Failure(.locked, "nothing was chosen in \(Self.tries) tries", hint: "Run the command again.")
    }
}
