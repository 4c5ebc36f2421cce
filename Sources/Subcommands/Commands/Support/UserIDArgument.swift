import Keyring
import OpenPGP
import Terminal

extension Arguments {
    /// A user ID that is about to be signed. It must look the same to everyone who sees it.
    func userID(_ text: String) throws -> UserID {
        guard !text.hasControls, !text.allSatisfy(\.isWhitespace), text.utf8.count <= 2048 else {
            throw error(.badValue(text, for: "USERID", expected: "one line such as \"Ann <ann@example.org>\""))
        }
        return UserID(text)
    }
}
