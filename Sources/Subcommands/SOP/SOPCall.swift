import CommandSupport
import OpenPGP
import Platform
import Primitives
import Terminal

/// The inputs and outputs of one run of a subcommand, by the draft's types (7). It has no way to a store or a prompt.
struct SOPCall {
    let arguments: Arguments

    init(_ arguments: Arguments) { self.arguments = arguments }

    /// Success is silent (8), so repairs are told only with `--debug`. Nil is standard input, here and below.
    func intake(_ name: String? = nil) throws -> InputReader {
        let source: any Source = try name.map(Indirect.source) ?? FileSource(.standardInput)
        return arguments.has(.debug)
            ? InputReader(reporting: source) : InputReader(source, threads: Resources.system.threads)
    }

    /// CERTS, which must hold no secret (7.2).
    func certificates(_ names: [String?] = [nil]) throws -> KeyFile { try keyFile(names, isSecret: false) }

    /// CERTS to verify with. A file that holds only keys of an unknown version does not stop the others.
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

    /// KEYS (7.3).
    func keys(_ names: [String?] = [nil]) throws -> KeyFile { try keyFile(names, isSecret: true) }

    /// One signature for each of the KEYS.
    func signers(_ names: [String], asText isText: Bool) throws -> Signers {
        let keys: [TransferableKey] = names.isEmpty ? [] : try keys(names).transferableKeys()
        let passwords: KeyPasswords = try keyPasswords()
        let now: Time = .now
        return Signers(
            try keys.map { try $0.signingSecret(passwords, at: now) }, asText: isText, at: now,
            threads: Resources.system.threads)
    }

    func keyPasswords(_ option: Option = .keyPasswords) throws -> KeyPasswords {
        KeyPasswords(try passwords(option), .system)
    }

    /// To open something with: each without the white space at its end, and as it is (11.8.2).
    func passwords(_ option: Option) throws -> [SecretBytes] {
        try arguments.values(option).map(Indirect.secret).flatMap { password in
            let trimmed: SecretBytes = password.withoutTrailingWhitespace
            return trimmed.count == password.count ? [password] : [trimmed, password]
        }
    }

    /// To protect something with (11.8.1).
    func newPasswords(_ option: Option) throws -> [SecretBytes] {
        try arguments.values(option).map { name in
            let password: SecretBytes = try Indirect.secret(name).withoutTrailingWhitespace
            guard password.isUTF8, !password.isEmpty else {
                throw Failure(
                    .unreadablePassword, "the password in \(name) is \(password.isEmpty ? "empty" : "not UTF-8")",
                    hint: "Save a password there as UTF-8 text.")
            }
            return password
        }
    }

    func sideOutput(_ option: Option, isPrivate: Bool = false) throws -> SideOutput? {
        try arguments.value(option).map { try Indirect.output($0, isPrivate: isPrivate) }
    }

    func output() throws -> Output { try Output(path: nil, replacing: false, isPrivate: false) }

    /// Armors what goes to `sink`, unless `--no-armor` is given.
    func armored(_ label: ArmorLabel, checksum: Bool, to sink: any Sink) -> any Sink {
        arguments.has(.noArmor) ? sink : ArmorWriter(label, checksum: checksum, to: sink)
    }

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
        let sink: any Sink = armored(label, checksum: checksum, to: try output().sink)
        try sink.write(packets.encoded)
        try sink.finish()
    }

    /// Streams standard input through the stage that `make` puts before standard output. Text is checked to be UTF-8,
    /// and nothing is written until all of it is.
    func transform(isText: Bool, _ make: (any Sink) throws -> any Sink) throws {
        let held: Quarantine? = isText ? try output().quarantine() : nil
        held?.hold()
        let stage: any Sink = try make(held ?? output().sink)
        let sink: any Sink = isText ? UTF8Check(stage) : stage
        try FileSource(.standardInput).copy(to: sink)
        try sink.finish()
    }

    private func keyFile(_ names: [String?], isSecret: Bool) throws -> KeyFile {
        var all = KeyFile()
        for name in names {
            let intake: InputReader = try intake(name)
            do {
                var file = KeyFile()
                try file.read(intake)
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
