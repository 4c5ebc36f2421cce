import Glibc
import Primitives

/// The reason why a smart card cannot be reached.
package enum ReaderError: Error, Equatable, CustomStringConvertible {
    case noLibrary
    case noService
    case notPermitted
    case noReader
    /// Another program has the card to itself.
    case held(reader: String)
    case removed
    /// pcsc-lite gave a code that has no case of its own.
    case failed(code: Int)

    fileprivate init(_ code: Int, reader: String) {
        switch code {
        case Code.noService, Code.serviceStopped: self = .noService
        case Code.securityViolation: self = .notPermitted
        case Code.noReaders: self = .noReader
        case Code.sharingViolation: self = .held(reader: reader)
        case _ where Code.absent.contains(code): self = .removed
        default: self = .failed(code: code)
        }
    }

    package var description: String {
        switch self {
        case .noLibrary: "smart cards need \(PCSCFunctions.library), which is not installed"
        case .noService: "the smart card service, pcscd, is not running"
        case .notPermitted: "this session is not permitted to use smart cards"
        case .noReader: "no card reader was found"
        case .held(let reader): "another program holds the card in \(reader)"
        case .removed: "the card was removed"
        case .failed(let code): "the card reader failed (code 0x\(String(code, radix: 16, uppercase: true)))"
        }
    }
}

/// A connection to the card in one reader, through pcsc-lite. Other programs wait until it is closed, so none of them
/// can use a PIN that was verified on it.
package final class CardConnection {
    private static let shared: UInt = 2
    /// The protocols T=0 and T=1.
    private static let protocols: UInt = 3
    private static let leaveCard: UInt = 0
    private static let resetCard: UInt = 1
    /// This is more than any answer that is asked for, and than the names of pcsc-lite's 16 readers.
    private static let bufferSize: Int = 4096

    package let reader: String
    private let pcsc: PCSCFunctions
    private var context: Int?
    private var card: Int = 0
    private var activeProtocol: UInt = 0
    private var isInTransaction: Bool = false

    /// Returns the names of the readers, of which there is at least one.
    package static func readers() throws -> [String] {
        let pcsc: PCSCFunctions = try .loaded()
        let context: Int = try pcsc.makeContext()
        defer { _ = pcsc.releaseContext(context) }
        var (names, count) = ([UInt8](repeating: 0, count: bufferSize), UInt(bufferSize))
        try check(pcsc.listReaders(context, nil, &names, &count))
        let readers: [String] = names.split(separator: 0).map { String(decoding: $0, as: UTF8.self) }
        guard !readers.isEmpty else { throw ReaderError.noReader }
        return readers
    }

    /// Fails if the reader has no card, or one that does not answer.
    package init?(reader: String) throws {
        (self.reader, pcsc) = (reader, try .loaded())
        let context: Int = try pcsc.makeContext()
        self.context = context
        var code: Int = pcsc.connect(context, reader, Self.shared, Self.protocols, &card, &activeProtocol)
        if code == 0 { code = pcsc.beginTransaction(card) }
        if code == Code.cardWasReset {
            code = pcsc.reconnect(card, Self.shared, Self.protocols, Self.leaveCard, &activeProtocol)
            if code == 0 { code = pcsc.beginTransaction(card) }
        }
        if Code.absent.contains(code) || Code.unusable.contains(code) { return nil }
        try check(code, reader: reader)
        isInTransaction = true
    }

    deinit { close(resetting: true) }

    /// Sends one APDU, once, and returns the answer with its status word. It waits while the card waits for a touch.
    package func transmit(_ command: SecretBytes) throws -> SecretBytes {
        guard isInTransaction else { throw ReaderError.removed }
        // This is a SCARD_IO_REQUEST: the protocol, and the size of the structure.
        let request: [UInt] = [activeProtocol, UInt(2 * MemoryLayout<UInt>.size)]
        var count = UInt(Self.bufferSize)
        let answer = try SecretBytes(count: Self.bufferSize) { answer in
            let code: Int = command.withPointer {
                pcsc.transmit(card, request, $0.start, UInt($0.count), nil, answer.start, &count)
            }
            try check(code, reader: reader)
        }
        guard count >= 2 else { throw ReaderError.removed }
        return SecretBytes(answer.prefix(Int(clamping: count)))
    }

    /// Lets other programs at the card. A reset makes it forget every PIN first, and disturbs those that share it.
    package func close(resetting: Bool) {
        guard let context else { return }
        if isInTransaction { _ = pcsc.endTransaction(card, resetting ? Self.resetCard : Self.leaveCard) }
        if card != 0 { _ = pcsc.disconnect(card, Self.leaveCard) }
        _ = pcsc.releaseContext(context)
        (self.context, isInTransaction) = (nil, false)
    }
}

private func check(_ code: Int, reader: String = "the reader") throws(ReaderError) {
    guard code == 0 else { throw ReaderError(code, reader: reader) }
}

/// The return codes of pcsclite.h.
private enum Code {
    static let sharingViolation: Int = 0x8010_000B
    static let noService: Int = 0x8010_001D
    static let serviceStopped: Int = 0x8010_001E
    static let noReaders: Int = 0x8010_002E
    static let cardWasReset: Int = 0x8010_0068
    static let securityViolation: Int = 0x8010_006A
    /// Unknown reader, no smart card, not transacted, reader unavailable, and unresponsive, unpowered or removed card.
    static let absent: Set<Int> = [
        0x8010_0009, 0x8010_000C, 0x8010_0016, 0x8010_0017, 0x8010_0066, 0x8010_0067, 0x8010_0069,
    ]
    /// Protocol mismatch, and unsupported card.
    static let unusable: Set<Int> = [0x8010_000F, 0x8010_0065]
}

/// pcsc-lite's functions. They are loaded on first use, so that only those who have a card need the library. Its LONG
/// and its handles are `Int`, and its DWORD is `UInt`.
private struct PCSCFunctions: Sendable {
    typealias Out = UnsafeMutablePointer

    static let library: String = "libpcsclite.so.1"
    private static let shared: PCSCFunctions? = try? PCSCFunctions()

    private let establishContext: @Sendable @convention(c) (UInt, UnsafeRawPointer?, UnsafeRawPointer?, Out<Int>) -> Int
    let releaseContext: @Sendable @convention(c) (Int) -> Int
    let listReaders: @Sendable @convention(c) (Int, UnsafePointer<CChar>?, Out<UInt8>, Out<UInt>) -> Int
    let connect: @Sendable @convention(c) (Int, UnsafePointer<CChar>, UInt, UInt, Out<Int>, Out<UInt>) -> Int
    let reconnect: @Sendable @convention(c) (Int, UInt, UInt, UInt, Out<UInt>) -> Int
    let disconnect: @Sendable @convention(c) (Int, UInt) -> Int
    let beginTransaction: @Sendable @convention(c) (Int) -> Int
    let endTransaction: @Sendable @convention(c) (Int, UInt) -> Int
    let transmit:
        @Sendable @convention(c) (
            Int, UnsafePointer<UInt>, UnsafePointer<UInt8>, UInt, Out<UInt>?, Out<UInt8>, Out<UInt>
        ) -> Int

    static func loaded() throws(ReaderError) -> PCSCFunctions {
        guard let shared else { throw .noLibrary }
        return shared
    }

    private init() throws {
        let library = try SharedLibrary(Self.library)
        establishContext = try library.function("SCardEstablishContext")
        releaseContext = try library.function("SCardReleaseContext")
        listReaders = try library.function("SCardListReaders")
        connect = try library.function("SCardConnect")
        reconnect = try library.function("SCardReconnect")
        disconnect = try library.function("SCardDisconnect")
        beginTransaction = try library.function("SCardBeginTransaction")
        endTransaction = try library.function("SCardEndTransaction")
        transmit = try library.function("SCardTransmit")
    }

    func makeContext() throws(ReaderError) -> Int {
        let systemScope: UInt = 2
        var context = 0
        try check(establishContext(systemScope, nil, nil, &context))
        return context
    }
}
