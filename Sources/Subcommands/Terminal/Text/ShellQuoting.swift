extension String {
    /// The text as one word for a shell. What cannot be shown is spelled as bytes, in the `$'...'` of POSIX.1-2024.
    package var shellQuoted: String {
        guard isEmpty || !unicodeScalars.allSatisfy(\.isPlainInShell) else { return self }
        let spellsBytes: Bool = unicodeScalars.contains(where: \.isUnsafeToDisplay)
        let parts: [String] = unicodeScalars.map { scalar in
            if spellsBytes, scalar.isUnsafeToDisplay || scalar == "'" || scalar == "\\" {
                return scalar.utf8.map { "\\" + String(0o1000 + Int($0), radix: 8).dropFirst() }.joined()
            }
            return scalar == "'" ? #"'\''"# : String(scalar)
        }
        return (spellsBytes ? "$'" : "'") + parts.joined() + "'"
    }
}

extension Unicode.Scalar {
    fileprivate var isPlainInShell: Bool {
        switch self {
        case "a"..."z", "A"..."Z", "0"..."9", "-", "_", ".", "/", "@", "+", ",": true
        default: false
        }
    }
}
