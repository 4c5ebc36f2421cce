import OpenPGP
import Platform
import Primitives
import TestSupport

extension Path {
    private static let fuzzFolder = Path(#filePath).parent.parent.parent

    package static let fixtures = fuzzFolder.parent.parent / "Fixtures"

    /// The inputs that once showed a fault to `harness`.
    package static func findings(of harness: Harness) -> Path { fuzzFolder / "Findings" / harness.name }

    /// The contents of the files at or under this path that are small enough to mutate.
    package func sampleFiles(endingIn suffix: String = "") throws -> [[UInt8]] {
        guard try exists() else { return [] }
        if let names = try? entries() { return try names.flatMap { try (self / $0).sampleFiles(endingIn: suffix) } }
        guard text.hasSuffix(suffix), let contents = try FileSource(path: text).collect(limit: 8192) else { return [] }
        return [contents.array]
    }
}

extension [[UInt8]] {
    /// The binary packets in those of the files that are OpenPGP.
    var dearmored: [[UInt8]] {
        flatMap { (try? IntakeSection.all(in: $0.whole).sections.map(\.packets)) ?? [] }
    }
}

extension [UInt8] {
    var startsWithKey: Bool { [.publicKey, .secretKey].contains(try? PacketReader(whole).peekSignificant()) }
}
