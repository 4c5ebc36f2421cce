import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

/// The inputs and outputs of one run of a subcommand, by the draft's types (7). It has no way to a store or a prompt.
struct SOPCall {
    let arguments: Arguments

    /// Opens OpenPGP data. Here and below, a name of nil stands for standard input. Success is silent (8), so repairs
    /// are told only with `--debug`.
    func reader(_ name: String? = nil) throws -> InputReader {
        let source: any Source = try name.map(Indirect.source) ?? input()
        return arguments.has(.debug)
            ? InputReader(reporting: source) : InputReader(source, threads: Resources.system.threads)
    }

    /// Reads CERTS, which must hold no secret (7.2).
    func certificates(_ names: [String?] = [nil]) throws -> KeyFile { try keyFile(names, isSecret: false) }

    /// Reads CERTS to verify with. A file that holds only keys of an unknown version does not stop the others.
    func signerFiles(_ names: [String]) throws -> [(name: String, keys: KeyFile)] {
        var files: [(name: String, keys: KeyFile)] = []
        var unsupported: Failure?
        for name in names {
            do {
                files.append((name, try certificates([name])))
            } catch let failure as Failure where failure.status == .unsupportedAlgorithm {
                unsupported = unsupported ?? failure
            }
        }
        if files.isEmpty, let unsupported { throw unsupported }
        return files
    }

    /// Reads KEYS (7.3).
    func keys(_ names: [String?] = [nil]) throws -> KeyFile { try keyFile(names, isSecret: true) }

    /// Returns the key that signs for each of the KEYS.
    func signers(_ names: [String]) throws -> [any PrivateKey] {
        let keys: [TransferableKey] = names.isEmpty ? [] : try keys(names).transferableKeys()
        let passwords = try keyPasswords()
        return try keys.map { try $0.signingSecret(passwords, at: .now) }
    }

    func keyPasswords(_ option: Option = .keyPasswords) throws -> KeyPasswords {
        KeyPasswords(try passwords(option), .system)
    }

    /// Reads the PASSWORD files of an option (11.8).
    func passwords(_ option: Option) throws -> [Password] {
        try arguments.values(option).map { Password(file: try Indirect.secret($0), trimmingWhitespace: true) }
    }

    /// Returns passwords to protect something with, which must be text (11.8.1).
    func newPasswords(_ option: Option) throws -> [SecretBytes] {
        try zip(arguments.values(option), passwords(option).map(\.secret)).map { name, password in
            guard password.isUTF8, !password.isEmpty else {
                throw Failure(
                    .unreadablePassword, "the password in \(name) is \(password.isEmpty ? "empty" : "not UTF-8")",
                    hint: "Save a password there as UTF-8 text.")
            }
            password.warnOfLines(in: name, asNew: "password")
            return password
        }
    }

    func sideOutput(_ option: Option, isPrivate: Bool = false) throws -> SideOutput? {
        try arguments.value(option).map { try Indirect.output($0, isPrivate: isPrivate) }
    }

    var isArmored: Bool { !arguments.has(.noArmor) }

    /// The format that `--as` names.
    var format: DataFormat { arguments.value(.signAs) ?? "binary" == "binary" ? .binary : .utf8Text }

    func input() throws -> any Source { try FileSource(.standardInput) }

    func output() throws -> Output { try Output(path: nil, replacing: false, isPrivate: false) }

    func write(_ certificates: [Certificate]) throws {
        try write(certificates.flatMap(\.packets), as: .publicKey, of: certificates)
    }

    /// Writes certificates without what other programs would refuse them for.
    func publish(_ certificates: [Certificate]) throws {
        try write(certificates.flatMap { $0.portablePackets(at: .now) }, as: .publicKey, of: certificates)
    }

    func write(_ keys: [TransferableKey]) throws {
        try write(keys.flatMap { try $0.packets() }, as: .privateKey, of: keys.map(\.certificate))
    }

    func write(_ packets: [Packet], as label: ArmorLabel, of certificates: [Certificate]) throws {
        let checksum: Bool = certificates.contains(where: \.needsChecksum)
        try output().sink.armored(if: isArmored, label, checksum: checksum).finish(with: packets)
    }

    private func keyFile(_ names: [String?], isSecret: Bool) throws -> KeyFile {
        var all = KeyFile()
        for name in names {
            let input: InputReader = try reader(name)
            do {
                let file = try KeyFile(reading: input)
                guard file.certificates.allSatisfy({ $0.hasSecrets == isSecret }) else {
                    throw OpenPGPError.unexpected(
                        isSecret ? .publicKey : .secretKey, wanted: isSecret ? .secretKey : .publicKey)
                }
                all.append(file)
            } catch {
                var failure = Failure(stateless: error)
                if let name { failure.cause = "\(name): \(failure.cause)" }
                throw failure
            }
        }
        return all
    }
}

// The options and operands that several subcommands take.

extension Option {
    static let debug: Option = .flag("debug", help: "Report repairs to the input, and signatures that do not hold")
    static let noArmor: Option = .flag("no-armor", help: "Write binary")
    static let keyPasswords: Option = .value(
        "with-key-password", "PASSWORD", kind: .file, repeats: true, help: "Unlock keys with the password in this file")
    static let messagePasswords: Option = .value(
        "with-password", "PASSWORD", kind: .file, repeats: true, help: "A file with a password of the message")
    static let signAs: Option = .value(
        "as", "FORM", kind: .choice(["binary", "text"]), help: "Treat the data as binary (default) or as UTF-8 text")
    static let signingOnly: Option = .flag("signing-only", help: "Make no subkey for encryption")
    static let sessionKeyOut: Option = .value(
        "session-key-out", "SESSIONKEY", kind: .file, help: "Write the session key to this file")
    static let verificationsOut: Option = .value(
        "verifications-out", "VERIFICATIONS", kind: .file, help: "Write a line for each good signature to this file")
    static let notBefore: Option = .value("not-before", "DATE", help: "Ignore older signatures")
    static let notAfter: Option = .value("not-after", "DATE", help: "Ignore newer signatures (default: now)")
}

extension Operand {
    static let keyFiles: Operand = .oneOrMore("KEYS", kind: .file, help: "Files of secret keys")
    static let certificateFiles: Operand = .oneOrMore("CERTS", kind: .file, help: "Files of certificates")
}

extension Arguments {
    /// Reads a DATE (6.1). Returns nil if it is absent or `now`, and `open` for `-` where the option has such a value.
    func date(_ option: Option, open: Time? = nil) throws -> Time? {
        guard value(option) != "now" else { return nil }
        return try value(option, expected: "a time such as 2027-03-01T14:05:09Z, or now") {
            $0 == "-" ? open : Time(iso8601: $0)
        }
    }
}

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
