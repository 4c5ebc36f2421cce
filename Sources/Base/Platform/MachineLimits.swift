import Glibc
import Primitives

/// The memory that this process may still take.
package enum Memory {
    /// The bytes that can be used without swapping, being refused or being killed, or `Int.max` if that is unknown.
    package static var available: Int {
        available(reading: kernelFile, addressLimit: limit(RLIMIT_AS), dataLimit: limit(RLIMIT_DATA))
    }

    static func available(reading read: @escaping KernelFiles, addressLimit: Int?, dataLimit: Int?) -> Int {
        func bytes(_ key: String, in path: String) -> Int? {
            read(path)?.number(after: key).map { min($0, Int.max >> 10) << 10 }
        }
        func left(under limit: Int?, used key: String) -> Int? {
            limit.map { max(0, $0 - (bytes(key, in: "/proc/self/status") ?? 0)) }
        }
        let bounds: [Int?] = [
            bytes("MemAvailable:", in: "/proc/meminfo"),
            ControlGroups(read: read).memoryLeft,
            left(under: addressLimit, used: "VmSize:"),
            left(under: dataLimit, used: "VmData:"),
        ]
        return bounds.compactMap { $0 }.min() ?? Int.max
    }

    /// Returns nil if there is no limit, because `RLIM_INFINITY` does not fit in an `Int`.
    private static func limit(_ resource: __rlimit_resource) -> Int? {
        var limits = rlimit()
        return getrlimit(__rlimit_resource_t(resource.rawValue), &limits) == 0 ? Int(exactly: limits.rlim_cur) : nil
    }
}

/// Detects a shortage early, which would otherwise be reported as some other fault or interrupt some work.
package enum Headroom {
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

/// The limits that a container or a service manager puts on this process. See cgroups(7).
struct ControlGroups {
    private static let root: String = "/sys/fs/cgroup"

    let read: KernelFiles

    /// The bytes left under the tightest memory limit, or nil if there is no limit.
    var memoryLeft: Int? {
        let unified: [Int] = folders(of: nil).compactMap {
            room(in: $0, limit: "memory.max", usage: "memory.current", cachePrefix: "")
        }
        let legacy: [Int] = folders(of: "memory").compactMap {
            room(in: $0, limit: "memory.limit_in_bytes", usage: "memory.usage_in_bytes", cachePrefix: "total_")
        }
        return (unified + legacy).min()
    }

    /// The number of cores that the tightest quota allows, rounded up, or nil if there is no quota.
    var cores: Int? {
        let unified: [[Int]] = folders(of: nil).map { numbers($0 + "/cpu.max") }
        let legacy: [[Int]] = folders(of: "cpu").map {
            numbers($0 + "/cpu.cfs_quota_us") + numbers($0 + "/cpu.cfs_period_us")
        }
        return (unified + legacy).filter { $0.count == 2 }.filter { $0[1] > 0 }.map { ($0[0] - 1) / $0[1] + 1 }.min()
    }

    /// The page cache is not counted as used, because the kernel frees it before it kills anything.
    private func room(in folder: String, limit: String, usage: String, cachePrefix: String) -> Int? {
        guard let limit = numbers("\(folder)/\(limit)").first else { return nil }
        let statistics: String = read(folder + "/memory.stat") ?? ""
        let held: Int = ["active_file", "inactive_file"].reduce(numbers("\(folder)/\(usage)").first ?? 0) {
            max(0, $0 - (statistics.number(after: cachePrefix + $1) ?? 0))
        }
        return max(0, limit - held)
    }

    /// Returns the folders of our group and those above it, under a version 1 controller or, for nil, in version 2. A
    /// container may show its own group as the root, so some of the folders may not exist.
    private func folders(of controller: String?) -> [String] {
        for line in (read("/proc/self/cgroup") ?? "").split(separator: "\n") {
            let fields: [Substring] = line.split(separator: ":", maxSplits: 2, omittingEmptySubsequences: false)
            guard fields.count == 3 else { continue }
            let controllers: [String] = fields[1].split(separator: ",").map(String.init)
            let isWanted: Bool = if let controller { controllers.contains(controller) } else { controllers.isEmpty }
            guard isWanted else { continue }
            let mount: String = Self.root + (controller.map { "/" + $0 } ?? "")
            let steps: [Substring] = fields[2].split(separator: "/")
            return (0...steps.count).map { steps.prefix($0).reduce(mount) { "\($0)/\($1)" } }
        }
        return []
    }

    /// Returns the numbers in a file without "max" and -1, which mean that there is no limit.
    private func numbers(_ path: String) -> [Int] {
        (read(path) ?? "").split(whereSeparator: \.isWhitespace).compactMap { Int($0) }.filter { $0 >= 0 }
    }
}

/// Reads a small text file of `/proc` or `/sys`, and returns nil if it is not there.
typealias KernelFiles = (_ path: String) -> String?

func kernelFile(_ path: String) -> String? {
    var count = 0
    guard let file = try? File(path: path),
        let bytes = try? [UInt8](count: 16 << 10, filling: { count = try file.fill($0) })
    else { return nil }
    return String(decoding: bytes.prefix(count), as: UTF8.self)
}

extension String {
    /// Returns the number on the line that starts with the word `key`.
    func number(after key: String) -> Int? {
        for line in utf8.split(separator: UInt8(ascii: "\n")) where line.starts(with: key.utf8) {
            let words: [String] = line.split { $0 <= UInt8(ascii: " ") }.map { String(decoding: $0, as: UTF8.self) }
            if words.count > 1, words[0] == key, let number = Int(words[1]), number >= 0 { return number }
        }
        return nil
    }
}
