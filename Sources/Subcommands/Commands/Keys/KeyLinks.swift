import CommandSupport
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

// Certificates as QR codes, and the links that scanning them gives.

enum LinkOrData {
    case link(String)
    case data(InputReader)
}

extension Context {
    func exportCode(of queries: [String]) throws {
        guard let query = queries.first, queries.count == 1 else {
            throw Failure(.incompatibleOptions, "a QR code holds one key", hint: "Make one for each.")
        }
        let key: StoredKey = try keyToExport(query)
        let code = try QRCode(ImportLink.text(for: key.certificate, at: .now))
        if arguments.has(.output) {
            let image: Output = try output(isPrivate: false)
            try image.sink.write(bytes: code.png())
            try image.sink.finish()
            try image.commit()
        } else {
            try Console.output.lines(code.lines(Console.output.style))
            if File.standardOutput.isTerminal, code.width > Console.output.width {
                Console.warning("the code needs \(code.width) columns. Widen the window, or pass -o FILE.png.")
            }
        }
        Console.error.note("\(key.name)\n\(key.fingerprint.grouped)")
    }

    /// Each of `operands` is a link, or a file that holds a link or keys. None is standard input.
    func keysToImport(from operands: [String]) throws -> KeyFile {
        var keys = KeyFile()
        for operand in operands.isEmpty ? ["-"] : operands {
            switch try linkOrData(operand) {
            case .link(let link): keys.append(try confirmedKeys(in: link))
            case .data(let intake): try naming(operand) { try keys.read(intake) }
            }
        }
        return keys
    }

    /// `operand` is a link, or a file that holds a link or OpenPGP data.
    func linkOrData(_ operand: String) throws -> LinkOrData {
        guard !isLink(operand.utf8) else { return .link(operand) }
        let source = BufferedSource(try files.source(operand))
        guard isLink(try source.peek(32)) else { return .data(InputReader(reporting: source)) }
        guard let link = try source.collect(limit: ImportLink.limit) else { throw ImportLink.Problem.damaged }
        return .link(String(decoding: link, as: UTF8.self))
    }

    /// Nobody can read a link, so the user first sees what is in it.
    private func confirmedKeys(in link: String) throws -> KeyFile {
        let keys: KeyFile = try ImportLink.keys(in: link)
        guard !keys.certificates.isEmpty else {
            try confirm("import the revocations in this link")
            return keys
        }
        for certificate in try keys.wholeCertificates() {
            let names = certificate.userIDs.map { DisplayText($0.text) }
            try? Console.error.lines(names + ["  \(certificate.fingerprint.grouped)"])
        }
        try confirm("import this key")
        return keys
    }
}

private func isLink(_ start: some Sequence<UInt8>) -> Bool {
    start.drop { $0 <= 0x20 }.starts(with: ImportLink.scheme.utf8) { $0 | 0x20 == $1 }
}
