import OpenPGP
import Platform
import Primitives

extension Password {
    /// The most bytes that a file with a password, a passphrase or a recovery code may have.
    package static let fileLimit: Int = 64 << 10

    package init(reading file: File) throws {
        guard let contents = try file.readSecret(limit: Self.fileLimit) else {
            throw Failure(
                .badData, "\(file.name) is longer than \(ByteCount(Self.fileLimit)), too long for a password",
                hint: "Check that this is the right file.")
        }
        self.init(file: contents)
    }
}
