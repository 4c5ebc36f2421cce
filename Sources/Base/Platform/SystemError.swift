import Glibc

/// A system call that failed.
package struct SystemError: Error, CustomStringConvertible {
    /// The action that failed, worded to follow "cannot", as in `open notes.txt`.
    package let action: String
    /// The `errno` value.
    package let code: Int32

    package init(_ action: String, code: Int32) {
        self.action = action
        self.code = code
    }

    package var description: String { "cannot \(action): \(reason)" }

    /// The system's message, in lower case so that it fits within a sentence.
    package var reason: String {
        guard !isNotUTF8 else { return "it is not UTF-8" }
        let words = String(cString: strerror(code))
        return words.prefix(1).lowercased() + words.dropFirst()
    }

    package var isMissingFile: Bool { code == ENOENT || code == ENOTDIR }
    package var isLockHeld: Bool { code == EWOULDBLOCK }
    package var isExistingFile: Bool { code == EEXIST }
    package var isClosedPipe: Bool { code == EPIPE }
    package var isOutOfSpace: Bool { code == ENOSPC || code == EDQUOT || code == EFBIG }
    package var isNotUTF8: Bool { code == EILSEQ }
    package var isOutOfDescriptors: Bool { code == EMFILE || code == ENFILE }
    package var isOutOfMemory: Bool { code == ENOMEM }
    /// Reads and writes wait instead of failing with this code, so it comes only from starting a thread or a program.
    package var isOutOfProcesses: Bool { code == EAGAIN }
    package var isShortage: Bool { isOutOfDescriptors || isOutOfMemory || isOutOfProcesses }
    package var isForbidden: Bool { code == EACCES || code == EPERM || code == EROFS }
}

/// Runs a system call that returns -1 on failure, again if a signal interrupts it.
@discardableResult
package func systemCall<Result: SignedInteger>(
    _ action: @autoclosure () -> String, _ call: () -> Result
) throws(SystemError) -> Result {
    while true {
        let result: Result = call()
        let code: Int32 = errno
        if result != -1 { return result }
        if code != EINTR { throw SystemError(action(), code: code) }
    }
}
