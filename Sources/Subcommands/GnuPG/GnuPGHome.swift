import Platform
import Sealing

/// The GnuPG home of a call, and the store that stands for it.
struct GnuPGHome {
    /// The folder in which option files and keyrings are looked for, or nil if the environment names none.
    let folder: Path?
    /// Whether the home has a store of its own, in which case its keyring is read too.
    var hasOwnStore: Bool

    /// `--homedir` comes first, then `CYPHER_HOME`, then `GNUPGHOME`. `~/.gnupg` always stands for the usual store.
    init(named text: String?) throws {
        let named: String? = text == "" ? nil : text
        let usual: Path? = try ThisProcess.variable("HOME").map { Path($0) / ".gnupg" }
        let chosen: Path? = try (named ?? ThisProcess.variable("GNUPGHOME")).map(Self.expandingTilde)
        folder = chosen ?? usual
        guard let chosen, try named != nil || ThisProcess.variable("CYPHER_HOME") == nil else {
            hasOwnStore = false
            return
        }
        let isUsual: Bool =
            chosen.text.split(separator: "/") == usual?.text.split(separator: "/")
            || (chosen.inodeLabel != nil && chosen.inodeLabel == usual?.inodeLabel)
        hasOwnStore = !isUsual
    }

    func store() throws -> Home {
        guard hasOwnStore, let folder else { return try .standard() }
        return Home(folder: (folder / "cypher").text)
    }

    /// Returns the place of a keyring. A name without a slash is in the home.
    func keyring(named text: String) throws -> Path {
        let prefix: String? = ["gnupg-ring:", "gnupg-kbx:"].first(where: text.hasPrefix)
        let name = String(text.dropFirst(prefix?.count ?? 0))
        guard !name.contains("/"), let folder else { return try Self.expandingTilde(name) }
        return folder / name
    }

    /// Returns the first of these files that the home has.
    func firstFile(of names: String...) -> Path? {
        names.lazy.compactMap { name in folder.map { $0 / name } }.first { (try? $0.exists()) == true }
    }

    private static func expandingTilde(_ path: String) throws -> Path {
        guard path.hasPrefix("~/"), let home = try ThisProcess.variable("HOME") else { return Path(path) }
        return Path(home + path.dropFirst())
    }
}
