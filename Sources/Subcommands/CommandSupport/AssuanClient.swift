import Platform
import Primitives
import Terminal

/// Talks to a child process in Assuan, the line protocol of GnuPG's programs ("Developing with Assuan", chapter 3).
/// What the server sends stays in guarded memory. The server ends when the client is released.
final class AssuanClient {
    enum Reply {
        case ok(data: SecretBytes)
        /// `code` is libgpg-error's, without the bits that name its source.
        case error(code: UInt16, description: String)
    }

    /// No case holds what the server sent, which may be a secret in the wrong place.
    enum Problem: Error, CustomStringConvertible {
        case notStarted(SystemError)
        case ended
        case malformed
        case tooLong

        var description: String {
            switch self {
            case .notStarted(let error): error.reason
            case .ended: "it ended without an answer"
            case .malformed: "it does not follow the Assuan protocol"
            case .tooLong: "its answer is too long"
            }
        }
    }

    /// The protocol's limit, and a CR LF.
    private static let maximumLineSize: Int = 1002
    private static let maximumLinesInReply: Int = 256
    /// This is well within a line, and a text of this size still fits in a dialog on a terminal of 80 by 24.
    private static let maximumParameterSize: Int = 600

    private let server: Subprocess

    init(starting program: String) throws {
        do {
            server = try Subprocess(program, errors: .nothing, isDependent: true)
        } catch {
            throw Problem.notStarted(error)
        }
        guard case .ok = try readReply() else { throw Problem.ended }
    }

    /// Says goodbye, and does not depend on a reply.
    deinit { try? send("BYE") }

    /// Sends a command. `parameter` may hold anything, and is cut short if it is too long.
    func request(_ command: String, _ parameter: String? = nil) throws -> Reply {
        try send(parameter.map { "\(command) \(Self.escaped($0))" } ?? command)
        return try readReply()
    }

    private func send(_ line: String) throws {
        do {
            try server.input?.write(Array("\(line)\n".utf8))
        } catch let error as SystemError where error.isClosedPipe {
            throw Problem.ended
        }
    }

    private func readReply() throws -> Reply {
        var data = SecretBytes([UInt8]())
        for _ in 0..<Self.maximumLinesInReply {
            let line: Block = try readLine().block
            let keyword: Block = line.prefix(line.position(of: UInt8(ascii: " ")) ?? line.count)
            let rest: Block = line.dropFirst(keyword.count + 1)
            if keyword.elementsEqual("OK".utf8) { return .ok(data: data) }
            if keyword.elementsEqual("ERR".utf8) { return try Self.error(in: rest) }
            if keyword.elementsEqual("D".utf8) {
                data = SecretBytes(joining: [data, try Self.unescaped(rest)])
                guard data.count <= Prompt.maximumSize else { throw Problem.tooLong }
            } else {
                let isIgnored: Bool = line.isEmpty || line.first == UInt8(ascii: "#") || keyword.elementsEqual("S".utf8)
                guard isIgnored else { throw Problem.malformed }
            }
        }
        throw Problem.tooLong
    }

    /// Returns the next line without its LF or CR LF.
    private func readLine() throws -> SecretBytes {
        guard let output = server.output else { throw Problem.ended }
        guard let (line, hasLineFeed) = try output.readSecretLine(limit: Self.maximumLineSize - 1) else {
            throw Problem.tooLong
        }
        guard hasLineFeed else { throw Problem.ended }
        return line.block.last == UInt8(ascii: "\r") ? line.dropLast() : line
    }

    private static func error(in parameters: Block) throws -> Reply {
        let words: [Substring] = String(decoding: parameters, as: UTF8.self).split(separator: " ", maxSplits: 1)
        guard let number = words.first.flatMap({ UInt32($0) }) else { throw Problem.malformed }
        return .error(code: UInt16(truncatingIfNeeded: number), description: String(words.last ?? ""))
    }

    private static func escaped(_ text: String) -> String {
        var escaped = ""
        for scalar in text.unicodeScalars {
            guard escaped.utf8.count < maximumParameterSize else { return escaped + "..." }
            let isSpecial: Bool = scalar.value < 0x20 || scalar == "%" || scalar == "\\"
            escaped += isSpecial ? "%" + Array(scalar.utf8).hex.uppercased() : String(scalar)
        }
        return escaped
    }

    private static func unescaped(_ text: Block) throws -> SecretBytes {
        var rest: Block = text
        var count = 0
        let buffer = try SecretBytes(count: text.count) { buffer in
            while let byte = rest.first {
                if byte == UInt8(ascii: "%") {
                    guard rest.count >= 3, let high = hexValue(rest[1]), let low = hexValue(rest[2]) else {
                        throw Problem.malformed
                    }
                    buffer[count] = high << 4 | low
                    rest = rest.dropFirst(3)
                } else {
                    buffer[count] = byte
                    rest = rest.dropFirst(1)
                }
                count += 1
            }
        }
        return buffer.prefix(count)
    }

    private static func hexValue(_ digit: UInt8) -> UInt8? {
        Character(Unicode.Scalar(digit)).hexDigitValue.map { UInt8($0) }
    }
}
