import Primitives

/// Who is in a room, as one member sees it, and how far each has got.
struct Roster {
    /// With the host.
    static let limit: Int = 16

    /// In the order in which they came, so the host is first.
    private(set) var members: [Member] = []
    private var lastNumbers: [MemberID: UInt64] = [:]
    private var files: [MemberID: ArrivingFile] = [:]

    subscript(id: MemberID) -> Member? { members.first { $0.id == id } }

    mutating func add(_ member: Member) throws(FrameError) {
        let isNew: Bool = !members.contains { $0.id == member.id || $0.name.matches(member.name.description) }
        guard isNew, members.count < Self.limit else { throw .malformed }
        members.append(member)
    }

    mutating func remove(_ id: MemberID) {
        members.removeAll { $0.id == id }
        lastNumbers[id] = nil
        files[id] = nil
    }

    /// What a post means to `reader`. An author's posts must follow one another, so that not even the host can
    /// repeat one, or leave one out of the middle.
    mutating func read(_ post: Post, as reader: MemberID) throws -> RoomEvent? {
        guard let author = self[post.author], lastNumbers[author.id].map({ $0 &+ 1 == post.number }) ?? true else {
            throw FrameError.replayed
        }
        lastNumbers[author.id] = post.number
        var arriving: ArrivingFile? = files.removeValue(forKey: author.id)
        switch post.content {
        case .line(let text): return author.id == reader ? nil : .heard(text, from: author.name)
        case .file(let name, let size, let paddedSize):
            files[author.id] = ArrivingFile(name: name, size: size, paddedSize: paddedSize)
        case .piece(let piece):
            // A newcomer meets pieces without a beginning. A wrong piece spoils only its author's file.
            do {
                if let file = try arriving?.add(piece) {
                    return author.id == reader ? .sent(fileName: file.name) : .file(file, from: author.name)
                }
                files[author.id] = arriving
            } catch { break }
        case .rekey: return .rekeying(by: author.name)
        case .goodbye: break
        }
        return nil
    }
}
