import CommandSupport
import OpenPGP
import Platform
import Primitives

/// An argument that says where data is: a file's name, or a special designator (7.1).
enum Indirect {
    case path(String)
    case variable(String)
    case descriptor(Int32)

    private init(_ text: String) throws {
        if text.utf8.first != UInt8(ascii: "@") {
            self = .path(text)
        } else if text.hasPrefix("@ENV:") {
            self = .variable(String(text.dropFirst(5)))
        } else if text.hasPrefix("@FD:"), text.dropFirst(4).allSatisfy(\.isNumber),
            let number = Int32(text.dropFirst(4))
        {
            self = .descriptor(number)
        } else {
            throw Failure(
                .unknownDesignator, "\(text) is neither @ENV:NAME nor @FD:NUMBER",
                hint: "Write ./\(text) for a file of that name.")
        }
    }

    static func source(_ text: String) throws -> any Source {
        try open(text, file: { try FileSource($0) }, variable: { MemorySource($0.block) })
    }

    /// Returns all of a short input, in guarded memory.
    static func secret(_ text: String) throws -> SecretBytes {
        guard let secret = try open(text, file: { try $0.readSecret(limit: Password.fileLimit) }, variable: { $0 })
        else {
            throw Failure(
                .badData, "\(text) is longer than \(ByteCount(Password.fileLimit))",
                hint: "Check that this is the right file."
            )
        }
        return secret
    }

    /// Fails at once if the file exists, so that no work is done in vain.
    static func output(_ text: String, isPrivate: Bool = false) throws -> SideOutput {
        switch try Indirect(text) {
        case .path(let path): SideOutput(try OutputFile(path: path, replacing: false, isPrivate: isPrivate))
        case .descriptor(let number): SideOutput(FileSink(try File(inherited: number, name: text)))
        case .variable:
            throw Failure(.unknownDesignator, "\(text) cannot be written to", hint: "Name a file, or @FD:NUMBER.")
        }
    }

    private static func open<Value>(
        _ text: String, file: (File) throws -> Value, variable: (SecretBytes) -> Value
    ) throws -> Value {
        switch try Indirect(text) {
        case .path(let path): return try file(File(path: path))
        case _ where (try? Path(text).exists()) == true:
            throw Failure(
                .ambiguous, "\(text) is both a special designator and a file", hint: "Write ./\(text) for the file.")
        case .descriptor(let number):
            guard let opened = try? File(inherited: number, name: text) else {
                throw Failure(.missingInput, "\(text) is not open", hint: "Open it in the shell with \(number)<FILE.")
            }
            return try file(opened)
        case .variable(let name):
            guard let value = ThisProcess.secretVariable(name) else {
                throw Failure(.missingInput, "the environment has no variable \(name)", hint: "Export it.")
            }
            return variable(value)
        }
    }
}

/// Where an option such as `--session-key-out` leads. A file appears only once it is written.
struct SideOutput {
    private let sink: any Sink

    fileprivate init(_ sink: any Sink) { self.sink = sink }

    func write(_ contents: Block) throws {
        try sink.write(contents)
        try sink.finish()
        try (sink as? OutputFile)?.commit()
    }

    func write(text: String) throws { try write(Block(Array(text.utf8))) }
}
