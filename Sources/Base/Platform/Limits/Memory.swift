import Glibc

/// How much memory this process may still take.
package enum Memory {
    /// The bytes that can be allocated and used without swapping, being refused or being killed. `Int.max` if the
    /// system does not say.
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

    /// Nil for no limit, which is the one value that does not fit.
    private static func limit(_ resource: __rlimit_resource) -> Int? {
        var limits: rlimit = rlimit()
        return getrlimit(__rlimit_resource_t(resource.rawValue), &limits) == 0 ? Int(exactly: limits.rlim_cur) : nil
    }
}
