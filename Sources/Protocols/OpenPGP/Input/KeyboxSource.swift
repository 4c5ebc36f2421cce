import Primitives

/// The OpenPGP packets in GnuPG's pubring.kbx, with its trust packets still among them.
///
/// The file is a row of blobs. Each starts with its length and type; one of type 2 goes on with a version, flags,
/// and the offset and length of a certificate. Other blobs (the header, deleted ones, X.509) are skipped.
final class KeyboxSource: Source {
    private let input: Lookahead
    /// The unread size of the current blob's certificate, and the size of what follows that in the blob.
    private var certificateSize: Int = 0
    private var trailingSize: Int = 0

    init(_ input: Lookahead) { self.input = input }

    func next() throws -> Block? {
        while certificateSize == 0 {
            try skip(trailingSize)
            trailingSize = 0
            guard try input.byte(at: 0) != nil else { return nil }
            do { try openBlob() } catch is Cursor.Truncated { throw InputError.damagedKeybox }
        }
        let block: Block = try take(certificateSize)
        certificateSize -= block.count
        return block
    }

    private func openBlob() throws {
        var header = Cursor(try input.peek(16))
        let length: Int = try header.length(width: 4)
        guard length >= 5 else { throw InputError.damagedKeybox }
        guard try header.byte() == 2 else { return try skip(length) }
        _ = try header.block(3)
        let offset: Int = try header.length(width: 4)
        let count: Int = try header.length(width: 4)
        guard offset >= 16, offset + count <= length else { throw InputError.damagedKeybox }
        try skip(offset)
        certificateSize = count
        trailingSize = length - offset - count
    }

    private func skip(_ count: Int) throws {
        var missing: Int = count
        while missing > 0 { missing -= try take(missing).count }
    }

    private func take(_ limit: Int) throws -> Block {
        guard try input.byte(at: 0) != nil else { throw InputError.damagedKeybox }
        return input.take(limit)
    }
}
