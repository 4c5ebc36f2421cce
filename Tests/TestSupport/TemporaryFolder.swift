import Foundation

/// A fresh folder that is removed with everything in it when the value goes.
package final class TemporaryFolder: Sendable {
    package let path: String

    package init() throws {
        path = NSTemporaryDirectory() + "cypher-test-" + UUID().uuidString.prefix(8)
        try FileManager.default.createDirectory(
            atPath: path, withIntermediateDirectories: false, attributes: [.posixPermissions: 0o700])
    }

    deinit { try? FileManager.default.removeItem(atPath: path) }

    /// The path of `name` in the folder.
    package subscript(name: String) -> String { path + "/" + name }

    /// Writes a file and returns its path.
    @discardableResult
    package func put(_ name: String, _ bytes: [UInt8]) throws -> String {
        try Data(bytes).write(to: URL(fileURLWithPath: self[name]))
        return self[name]
    }

    package func read(_ name: String) throws -> [UInt8] { try contents(of: self[name]) }

    /// The relative paths of everything in the folder, sorted.
    package func entries() throws -> [String] { try FileManager.default.subpathsOfDirectory(atPath: path).sorted() }
}

package func contents(of path: String) throws -> [UInt8] { Array(try Data(contentsOf: URL(fileURLWithPath: path))) }

/// The path of `name` in the checkout.
package func projectPath(_ name: String) -> String {
    URL(fileURLWithPath: #filePath + "/../../../" + name).standardized.path
}
