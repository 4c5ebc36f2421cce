import Glibc

/// A program that is installed with cypher, and does what would slow every other command down.
package enum Helper {
    package struct Missing: Error, Equatable, CustomStringConvertible {
        package let name: String

        package var description: String { "\(name) is neither beside cypher nor in ../libexec/cypher" }
    }

    /// Looks beside the real executable, then in `../libexec/cypher`. Never on the PATH, since helpers get secrets.
    package static func path(of name: String, beside executable: String? = nil) throws -> String {
        let folder = Path(try executable ?? ThisProcess.executablePath()).parent
        let places: [Path] = [folder / name, folder.parent / "libexec/cypher" / name]
        guard let found = places.first(where: { access($0.text, X_OK) == 0 })
        else { throw Missing(name: name) }
        return found.text
    }
}
