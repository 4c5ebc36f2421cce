import Primitives
import Store

extension SelfTest {
    /// The libraries that `cypher` computes and stores with, whether they were linked in or loaded.
    package static var libraries: [(name: String, version: String)] { Libraries.versions + [("SQLite", sqliteVersion)] }
}
