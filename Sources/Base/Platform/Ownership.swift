import Glibc

extension Path {
    /// Gives an entry that root has made to the user who owns `reference`, provided that this user also owns the
    /// folder that holds the entry. It does nothing for any other user.
    package func handOver(toOwnerOf reference: Path) throws(SystemError) {
        var (wanted, holder) = (stat(), stat())
        guard geteuid() == 0, stat(reference.text, &wanted) == 0, stat(parent.text, &holder) == 0,
            wanted.st_uid != 0, wanted.st_uid == holder.st_uid
        else { return }
        try systemCall("change the owner of \(text)") { lchown(text, wanted.st_uid, wanted.st_gid) }
    }

    /// Makes a private folder and those above it that are missing, and hands each of them over.
    package func makePrivateFolder(forOwnerOf reference: Path) throws(SystemError) {
        guard try !exists() else { return }
        if parent != self { try parent.makePrivateFolder(forOwnerOf: reference) }
        try makePrivateFolder()
        try handOver(toOwnerOf: reference)
    }
}
