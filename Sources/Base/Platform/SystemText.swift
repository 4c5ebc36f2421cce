import Glibc

extension String {
    /// Reads a path or a name that the system gave. Repairing one that is not UTF-8 would make it name something else,
    /// so that throws. `role` says what it is: `the variable HOME`.
    init(exactly name: UnsafePointer<CChar>, as role: @autoclosure () -> String) throws(SystemError) {
        guard let text = String(validatingCString: name) else {
            throw SystemError("use \(role()), \(String(cString: name))", code: EILSEQ)
        }
        self = text
    }
}

/// What the symbolic link at `path` holds. Nil if it is no link.
func linkTarget(of path: String) throws(SystemError) -> String? {
    var target = [CChar](repeating: 0, count: Int(PATH_MAX) + 1)
    guard readlink(path, &target, target.count - 1) > 0 else { return nil }
    return try String(exactly: target, as: "the target of \(path)")
}
