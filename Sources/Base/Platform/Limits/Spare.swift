import Glibc

/// Finds a shortage that would otherwise be reported as some other fault, or strike in the middle of some work.
package enum Spare {
    /// Throws unless `count` more files can be open at once.
    package static func checkDescriptors(_ count: Int) throws(SystemError) {
        var files: [File] = []
        for _ in 0..<count {
            let copy: Int32 = try systemCall("open another file") { fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) }
            files.append(File(descriptor: copy, name: "a spare descriptor"))
        }
        extendLifetime(files)
    }

    /// Throws unless `count` more bytes can be allocated.
    package static func checkMemory(_ count: Int) throws(SystemError) {
        let room = mmap(nil, count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        guard room != MAP_FAILED else { throw SystemError("get memory", code: errno) }
        munmap(room, count)
    }

    /// Throws unless another thread can be started.
    package static func checkThread() throws(SystemError) {
        guard Worker.start({}) else { throw SystemError("start a thread", code: EAGAIN) }
    }
}
