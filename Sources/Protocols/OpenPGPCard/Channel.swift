import Primitives

/// A command of any length, before it is cut into APDUs (7.1).
struct Command {
    /// How much data the answer may hold.
    enum Expected { case nothing, short, long }

    let instruction: UInt8
    /// P1 and P2.
    let parameters: Int
    let data: SecretBytes
    let expected: Expected

    init(_ instruction: UInt8, _ parameters: Int, _ data: some ByteString = [UInt8](), expecting: Expected = .nothing) {
        (self.instruction, self.parameters, self.data, expected) = (
            instruction, parameters, SecretBytes(data), expecting
        )
    }

    static func getData(_ tag: Int) -> Command { Command(0xCA, tag, expecting: .short) }
    static func putData(_ tag: Int, _ value: [UInt8]) -> Command { Command(0xDA, tag, value) }
}

/// The whole answer to a command.
struct Answer {
    let data: SecretBytes
    let status: UInt16

    var isSuccess: Bool { status == 0x9000 }
    var isNotFound: Bool { [0x6A82, 0x6A83, 0x6A88].contains(status) }

    /// Whether the card could not compute with the data. Makers differ in the status word that they choose for this.
    var isFailedComputation: Bool { [0x64, 0x65, 0x6F].contains(status >> 8) || [0x6984, 0x6A80].contains(status) }

    /// Returns the data, or throws if the card refused `step`.
    @discardableResult
    func accepted(_ step: String) throws(CardError) -> SecretBytes {
        guard isSuccess else { throw status == 0x6285 ? .terminated : .refused(step: step, status: status) }
        return data
    }
}

/// Carries commands and answers in APDUs of the lengths that the card takes (ISO 7816-4).
struct Channel {
    private static let shortLimit: Int = 255
    /// The longest extended APDU that is sent or asked for. It holds all that RSA-4096 needs.
    private static let extendedLimit: Int = 2048
    private static let answerLimit: Int = 16 << 10
    private static let roundLimit: Int = 128

    private let transmit: (SecretBytes) throws -> SecretBytes
    /// The longest APDUs in each direction, or nil if the card takes only short ones.
    private var extended: (command: Int, answer: Int)?

    init(transmit: @escaping (SecretBytes) throws -> SecretBytes) { self.transmit = transmit }

    /// Whether the card capabilities among the historical bytes announce extended lengths (6.1).
    static func announcesExtendedLengths(_ historical: [UInt8]) -> Bool {
        guard historical.first == 0x00 || historical.first == 0x80 else { return false }
        var cursor = Cursor(Block(historical).dropFirst().dropLast(historical.first == 0 ? 3 : 0))
        while let head = try? cursor.byte(), let value = try? cursor.block(Int(head & 0x0F)) {
            if head == 0x73 { return value[2] & 0x40 != 0 }
        }
        return false
    }

    /// Turns on extended lengths. `information` is the data object 7F66, which cards before version 3 lack.
    mutating func allowExtendedLengths(information: [UInt8]?) {
        func limit(at offset: Int) -> Int {
            guard let numbers = information?.suffix(8), numbers.count == 8 else { return Self.extendedLimit }
            return min(max(numbers.dropFirst(offset).prefix(2).number, Self.shortLimit), Self.extendedLimit)
        }
        extended = (limit(at: 2), limit(at: 6))
    }

    func send(_ command: Command) throws -> Answer {
        var answer: Answer = try start(command)
        var data: SecretBytes = answer.data
        for _ in 0..<Self.roundLimit where data.count <= Self.answerLimit {
            guard answer.status >> 8 == 0x61 else { return Answer(data: data, status: answer.status) }
            answer = try exchange([[0x00, 0xC0, 0x00, 0x00, UInt8(answer.status & 0xFF)] as [UInt8]])
            data = SecretBytes(joining: [data, answer.data])
        }
        throw CardError.malformed("it does not end")
    }

    /// Sends the command and returns the first part of the answer. Short APDUs are preferred, since not every reader
    /// passes extended ones.
    private func start(_ command: Command) throws -> Answer {
        let header: [UInt8] = [0x00, command.instruction] + command.parameters.bigEndianBytes(2)
        let expectsData: Bool = command.expected != .nothing
        var rest: SecretBytes = command.data
        if let extended, rest.count > Self.shortLimit || command.expected == .long, rest.count + 9 <= extended.command {
            let length: [UInt8] = rest.isEmpty ? [] : rest.count.bigEndianBytes(2)
            return try exchange([header + [0] + length, rest, expectsData ? extended.answer.bigEndianBytes(2) : []])
        }
        while rest.count > Self.shortLimit {
            let chained: [UInt8] = [0x10] + header.dropFirst() + [UInt8(Self.shortLimit)]
            let answer: Answer = try exchange([chained, rest.prefix(Self.shortLimit)])
            guard answer.isSuccess else { return answer }
            rest = rest.dropFirst(Self.shortLimit)
        }
        let last = SecretBytes(joining: [header + (rest.isEmpty ? [] : [UInt8(rest.count)]), rest])
        // A command that carries a PIN expects no data, and so is never repeated.
        guard expectsData else { return try exchange([last]) }
        let answer: Answer = try exchange([last, [0] as [UInt8]])
        guard answer.status >> 8 == 0x6C, rest.count == command.data.count else { return answer }
        return try exchange([last, [UInt8(answer.status & 0xFF)]])
    }

    private func exchange(_ parts: [any ByteString]) throws -> Answer {
        let reply: SecretBytes = try transmit(SecretBytes(joining: parts))
        guard reply.count >= 2 else { throw CardError.malformed("it has no status word") }
        return Answer(data: reply.dropLast(2), status: UInt16(reply.block.suffix(2).number))
    }
}
