import OpenPGP
import Primitives
import TestSupport

/// An invariant that did not hold.
struct Violation: Error, CustomStringConvertible {
    let description: String
}

func require(_ condition: Bool, _ invariant: String) throws {
    guard condition else { throw Violation(description: "it does not hold that \(invariant)") }
}

/// The result of `body`, or nil if it refuses its input. An error that is not written for users is a fault.
func unlessRefused<Value>(_ body: () throws -> Value?) throws -> Value? {
    do {
        return try body()
    } catch let error as any Refusal {
        try render(error)
        return nil
    }
}

/// The errors that bad input may cause.
protocol Refusal: Error, CustomStringConvertible {}

extension InputError: Refusal {}
extension OpenPGPError: Refusal {}
extension KeyProblem: Refusal {}
extension CryptoError: Refusal {}
extension DecompressionError: Refusal {}

/// Puts values into words, as a command would show them.
func render(_ values: (any CustomStringConvertible)?...) throws {
    try require(values.allSatisfy { $0?.description.isEmpty != true }, "what is shown to users has words")
}

extension [UInt8] {
    var whole: any Source { MemorySource(self) }

    /// The bytes in small pieces, cut in the same places on every run.
    var chopped: any Source { ChoppedSource(self, largest: 1 + count % 61) }

    /// What the bytes become in the sink that `stage` puts before an output.
    func written(through stage: (any Sink) throws -> any Sink) throws -> [UInt8] {
        let output = MemorySink()
        let sink = try stage(output)
        try chopped.copy(to: sink)
        try sink.finish()
        return output.contents.array
    }
}

extension Source {
    func all() throws -> [UInt8] {
        var bytes: [UInt8] = []
        while let block = try next() {
            try require(!block.isEmpty, "a source gives no empty block")
            bytes += block.array
        }
        try require(try next() == nil, "a source stays at its end")
        return bytes
    }
}
