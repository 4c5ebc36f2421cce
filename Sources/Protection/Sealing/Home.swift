import Platform

/// Where a user's store and its device secret are. They lie apart, so that a copy of the one does not carry the other.
package struct Home: Sendable {
    package let storeFolder: Path
    package let deviceFolder: Path

    /// `CYPHER_HOME`, or else the folders of the XDG Base Directory Specification.
    package static func standard(environment: (String) throws -> String? = ThisProcess.variable) throws -> Home {
        if let folder = try environment("CYPHER_HOME") { return Home(folder: folder) }
        func folder(_ variable: String, otherwise fallback: String) throws -> Path {
            if let base = try environment(variable), base.hasPrefix("/") { return Path(base) / "cypher" }
            guard let home = try environment("HOME") else { throw SealingError.noHome }
            return Path(home) / fallback / "cypher"
        }
        return Home(
            storeFolder: try folder("XDG_DATA_HOME", otherwise: ".local/share"),
            deviceFolder: try folder("XDG_STATE_HOME", otherwise: ".local/state"))
    }
}

extension Home {
    package init(folder: String) {
        self.init(storeFolder: Path(folder) / "store", deviceFolder: Path(folder) / "device")
    }
}
