/// The limits that a container or a service manager puts on this process. See cgroups(7).
struct ControlGroups {
    private static let root: String = "/sys/fs/cgroup"

    let read: KernelFiles

    /// The bytes left under the tightest memory limit. Nil if there is none.
    var memoryLeft: Int? {
        let unified: [Int] = folders(of: nil).compactMap {
            room(in: $0, limit: "memory.max", usage: "memory.current", cachePrefix: "")
        }
        let legacy: [Int] = folders(of: "memory").compactMap {
            room(in: $0, limit: "memory.limit_in_bytes", usage: "memory.usage_in_bytes", cachePrefix: "total_")
        }
        return (unified + legacy).min()
    }

    /// How many cores the tightest quota pays for, rounded up. Nil if there is none.
    var cores: Int? {
        let unified: [[Int]] = folders(of: nil).map { numbers($0 + "/cpu.max") }
        let legacy: [[Int]] = folders(of: "cpu").map {
            numbers($0 + "/cpu.cfs_quota_us") + numbers($0 + "/cpu.cfs_period_us")
        }
        return (unified + legacy).filter { $0.count == 2 }.filter { $0[1] > 0 }.map { ($0[0] - 1) / $0[1] + 1 }.min()
    }

    /// The page cache counts as use, but the kernel gives it up before it kills anything.
    private func room(in folder: String, limit: String, usage: String, cachePrefix: String) -> Int? {
        guard let limit = numbers("\(folder)/\(limit)").first else { return nil }
        let statistics: String = read(folder + "/memory.stat") ?? ""
        let held: Int = ["active_file", "inactive_file"].reduce(numbers("\(folder)/\(usage)").first ?? 0) {
            max(0, $0 - (statistics.number(after: cachePrefix + $1) ?? 0))
        }
        return max(0, limit - held)
    }

    /// Our group and those above it, under a version 1 controller or, for nil, in version 2. A container may show
    /// its own group as the root, so folders that are missing mean nothing.
    private func folders(of controller: String?) -> [String] {
        for line in (read("/proc/self/cgroup") ?? "").split(separator: "\n") {
            let fields: [Substring] = line.split(separator: ":", maxSplits: 2, omittingEmptySubsequences: false)
            guard fields.count == 3 else { continue }
            let controllers: [String] = fields[1].split(separator: ",").map(String.init)
            guard controller.map(controllers.contains) ?? controllers.isEmpty else { continue }
            let mount: String = Self.root + (controller.map { "/" + $0 } ?? "")
            let steps: [Substring] = fields[2].split(separator: "/")
            return (0...steps.count).map { steps.prefix($0).reduce(mount) { "\($0)/\($1)" } }
        }
        return []
    }

    /// Leaves out "max" and -1, which mean that there is no limit.
    private func numbers(_ path: String) -> [Int] {
        (read(path) ?? "").split(whereSeparator: \.isWhitespace).compactMap { Int($0) }.filter { $0 >= 0 }
    }
}
