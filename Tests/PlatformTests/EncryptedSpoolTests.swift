import Foundation
import Primitives
import TestSupport
import Testing

@testable import Platform

/// One at a time, since a test finds the spool's file among the open ones.
@Suite(.serialized) struct EncryptedSpoolTests {
    static let piece = EncryptedSpool.pieceSize

    @Test(arguments: [0, 1, piece - 1, piece, 2 * piece, 2 * piece + 1, 4 * piece + 77])
    func whatIsWrittenIsReplayed(count: Int) throws {
        var random = SeededRandom(seed: 5)
        let (bytes, spool) = (random.bytes(count), EncryptedSpool(memoryLimit: Self.piece))
        try ChoppedSource(bytes, largest: 100_000).copy(to: spool)
        #expect(try spool.replay().collect(limit: count)?.array == bytes)
    }

    @Test func aLongStreamGivesItsFilesBackAsItIsRead() throws {
        let (pieces, spool) = (300, EncryptedSpool(memoryLimit: 0))
        func fullFiles() -> Int {
            (3..<Int32(1024)).count { descriptor in
                var status = stat()
                return fstat(descriptor, &status) == 0 && status.st_nlink == 0
                    && status.st_size == 128 * Block.preferredSize
            }
        }
        for index in 0..<pieces { try spool.write(Block([UInt8](repeating: UInt8(index % 251), count: Self.piece))) }
        let replay = try spool.replay()
        #expect(fullFiles() == 2)
        for index in 0..<pieces { #expect(try replay.next()?.last == UInt8(index % 251)) }
        #expect(try (replay.next() == nil, fullFiles()) == (true, 0))
    }

    @Test func theFileHasNoNameAndNoPlaintextAndCannotBeChanged() throws {
        let (pieces, spool) = (7, EncryptedSpool(memoryLimit: 0))
        try spool.write(Block([UInt8](repeating: 7, count: pieces * Self.piece)))
        let found = (3..<Int32(1024)).first { descriptor in
            var status = stat()
            return fstat(descriptor, &status) == 0 && status.st_nlink == 0
                && status.st_size == pieces * (Self.piece + AEAD.tagSize)
        }
        let file = FileHandle(fileDescriptor: try #require(found))
        try file.seek(toOffset: 0)
        let stored = try #require(try file.readToEnd())
        #expect(stored.range(of: Data(repeating: 7, count: 16)) == nil)

        // The first piece takes the place of the second.
        let sealed = stored.prefix(stored.count / pieces)
        try file.seek(toOffset: UInt64(sealed.count))
        try file.write(contentsOf: sealed)
        let replay = try spool.replay()
        #expect(try replay.next()?.count == Self.piece)
        #expect(throws: CryptoError.self) { try replay.next() }
    }
}
