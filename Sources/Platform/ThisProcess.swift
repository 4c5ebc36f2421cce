import Glibc

/// This process and its surroundings.
package enum ThisProcess {
    /// The value of an environment variable. An empty one counts as unset.
    package static func variable(_ name: String) -> String? {
        getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
    }
}
