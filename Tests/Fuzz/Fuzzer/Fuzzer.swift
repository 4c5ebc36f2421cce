// The functions that libFuzzer calls. Only `make fuzz` links that; any other build of this program does nothing.
//
//     fuzzer --list                              names the harnesses
//     fuzzer --seed HARNESS CORPUS [FOLDER...]   fills CORPUS from Fixtures/, the findings and each FOLDER
//     fuzzer --run=HARNESS ARGUMENT...           fuzzes, with libFuzzer's arguments

import Glibc
import Harnesses
import Platform
import Primitives

private enum Arguments {
    static let words = Array(CommandLine.arguments.dropFirst())
    static let chosen = harness(named: words.first?.split(separator: "=").last.map(String.init) ?? "")

    static func harness(named name: String) -> Harness {
        guard let harness = Harness.all.first(where: { $0.name == name }) else {
            print("no harness is named '\(name)'; there are \(Harness.all)")
            exit(2)
        }
        return harness
    }
}

private func seed(_ corpus: Path, for harness: Harness, from folders: [Path]) throws {
    let files = try ([.fixtures] + folders).flatMap { try $0.sampleFiles() }
    try corpus.makePrivateFolder()
    for (number, input) in try (harness.seeds(files) + Path.findings(of: harness).sampleFiles()).enumerated() {
        try File(path: (corpus / "seed-\(number)").text, flags: O_WRONLY | O_CREAT | O_TRUNC).write(input)
    }
}

/// A crash makes libFuzzer save the input.
private func crashOnError(_ body: () throws -> Void) {
    do { try body() } catch { fatalError("\(error)") }
}

@_cdecl("LLVMFuzzerInitialize")
package func initialize(_: UnsafeMutableRawPointer, _: UnsafeMutableRawPointer) -> CInt {
    let words = Arguments.words
    if words == ["--list"] {
        for harness in Harness.all { print(harness) }
    } else if words.count >= 3, words[0] == "--seed" {
        let folders = words.dropFirst(3).map(Path.init)
        crashOnError { try seed(Path(words[2]), for: Arguments.harness(named: words[1]), from: folders) }
    } else {
        return 0
    }
    exit(0)
}

@_cdecl("LLVMFuzzerTestOneInput")
package func test(_ start: UnsafePointer<UInt8>?, _ count: Int) -> CInt {
    crashOnError { try Arguments.chosen.run(Array(UnsafeBufferPointer(start: start, count: count))) }
    return 0
}
