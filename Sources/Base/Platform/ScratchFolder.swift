import CLinux
import Glibc
import Primitives

/// A private folder that is removed, with all that is in it, when the work is done or a signal ends the process.
///
/// A thread waits for the signal, since a handler could not wait for a program that is writing in the folder.
package final class ScratchFolder: Sendable {
    /// Absolute, so that it can be removed from any working folder.
    package let path: Path
    private let lock: Locked<Void> = Locked(())

    private init(in parent: Path?) throws {
        let parent: Path = try parent ?? Path(ThisProcess.variable("TMPDIR") ?? "/tmp")
        path = try parent.resolved() / "cypher-\(Random.bytes(8).hex)"
    }

    /// For a command's whole work: from here on, the signals that ask the process to end are that thread's.
    package static func with<Result>(in parent: Path? = nil, _ body: (ScratchFolder) throws -> Result) throws -> Result
    {
        let signals: sigset_t = blockEndingSignals()
        let folder = try ScratchFolder(in: parent)
        let slot: Int? = SignalCleanup.remember(folder.path.text)
        defer { slot.map(SignalCleanup.forget) }
        try systemCall("make the folder \(folder.path)") { mkdir(folder.path.text, 0o700) }
        defer { folder.use { cypher_remove_tree(AT_FDCWD, folder.path.text) } }
        guard Worker.start({ folder.removeAndDie(on: signals) }) else {
            throw SystemError("start a thread", code: EAGAIN)
        }
        return try body(folder)
    }

    /// Anything that writes in the folder goes in here: a signal waits for it.
    package func use<Result>(_ body: () throws -> Result) rethrows -> Result {
        try lock.withLock { _ in try body() }
    }

    private func removeAndDie(on signals: sigset_t) {
        var number: Int32 = 0
        guard sigwait([signals], &number) == 0 else { return }
        use {
            cypher_remove_tree(AT_FDCWD, path.text)
            SignalCleanup.die(of: number)
        }
    }

    /// Leaves out those that are ignored, as under `nohup`.
    private static func blockEndingSignals() -> sigset_t {
        var signals: sigset_t = sigset_t()
        for number in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            var action: sigaction = sigaction()
            sigaction(number, nil, &action)
            if action.__sigaction_handler.sa_handler == nil { sigaddset(&signals, number) }
        }
        pthread_sigmask(SIG_BLOCK, &signals, nil)
        return signals
    }
}
