import Testing

@testable import Platform

@Suite struct LimitsTests {
    let host = ["/proc/meminfo": "MemTotal:  9000 kB\nMemAvailable:    8000 kB\nBuffers: 1 kB\n"]

    func available(_ files: [String: String], address: Int? = nil, data: Int? = nil) -> Int {
        let all = host.merging(files) { $1 }
        return Memory.available(reading: { all[$0] }, addressLimit: address, dataLimit: data)
    }

    @Test func withoutLimitsTheHostDecides() {
        #expect(available([:]) == 8000 * 1024)
        #expect(available(["/proc/meminfo": "nonsense"]) == Int.max)
        #expect((1..<Int.max).contains(Memory.available))
    }

    @Test func aParentGroupLimitsAndCacheIsReclaimable() {
        let files = [
            "/proc/self/cgroup": "0::/a/b:c\n",
            "/sys/fs/cgroup/a/b:c/memory.max": "max\n",
            "/sys/fs/cgroup/a/memory.max": "1000\n",
            "/sys/fs/cgroup/a/memory.current": "900\n",
            "/sys/fs/cgroup/a/memory.stat": "anon 400\ninactive_file 300\nactive_file 200\n",
        ]
        #expect(available(files) == 600)
        #expect(available(files.merging(["/sys/fs/cgroup/a/b:c/memory.max": "50\n"]) { $1 }) == 50)
    }

    @Test(arguments: [("1000", 400), ("100", 0), ("9223372036854771712", 8000 * 1024)])
    func aVersionOneContainerShowsItsGroupAsTheRoot(limit: String, expected: Int) {
        let files = [
            "/proc/self/cgroup": "5:cpu,cpuacct:/x\n4:memory:/docker/abc\n0::/\n",
            "/sys/fs/cgroup/memory/memory.limit_in_bytes": limit,
            "/sys/fs/cgroup/memory/memory.usage_in_bytes": "700",
            "/sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100\n",
        ]
        #expect(available(files) == expected)
    }

    @Test func resourceLimitsCountWhatIsInUse() {
        let files = ["/proc/self/status": "VmSize:\t      30 kB\nVmData:\t      10 kB\n"]
        #expect(available(files, address: 100 << 10) == 70 << 10)
        #expect(available(files, address: 100 << 10, data: 20 << 10) == 10 << 10)
    }

    @Test func aQuotaRoundsUpToWholeCores() {
        func cores(_ files: [String: String]) -> Int? {
            ControlGroups { $0 == "/proc/self/cgroup" ? "1:cpu,cpuacct:/\n0::/\n" : files[String($0.dropFirst(15))] }
                .cores
        }
        #expect(cores(["cpu.max": "150000 100000\n"]) == 2)
        #expect(cores(["cpu.max": "max 100000\n"]) == nil)
        #expect(cores(["cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"]) == 3)
        #expect(cores(["cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"]) == nil)
    }
}
