import Primitives

/// The encoding of all the store's structures: byte strings in a fixed order, each after a four-byte length. An absent
/// part is an empty field.
package struct Fields {
    private static let lengthWidth: Int = 4

    private var cursor: Cursor

    init(_ encoded: Block) { cursor = Cursor(encoded) }

    package static func join(_ fields: [[UInt8]]) -> [UInt8] {
        var encoded: [UInt8] = []
        for field in fields {
            withUnsafeBytes(of: UInt32(field.count).bigEndian) { encoded.append(contentsOf: $0) }
            encoded += field
        }
        return encoded
    }

    package static func join(texts: [some CustomStringConvertible]) -> [UInt8] {
        join(texts.map { Array($0.description.utf8) })
    }

    /// Reads a whole structure. Fields past those that `parse` knows come from a later release, and are refused.
    package static func read<Value>(_ encoded: Block, with parse: (inout Fields) throws -> Value) throws -> Value {
        var fields = Fields(encoded)
        let value: Value = try parse(&fields)
        guard fields.isAtEnd else { throw SealingError.newerFeature }
        return value
    }

    package var isAtEnd: Bool { cursor.isAtEnd }

    package mutating func bytes() throws -> [UInt8] { [UInt8](revealing: try block()) }

    package mutating func number() throws -> UInt32 {
        var field = Cursor(try block())
        return try field.integer()
    }

    /// Reads a case by its name. An unknown name comes from a later release, and is refused.
    mutating func choice<Choice: RawRepresentable<String>>() throws -> Choice {
        guard let choice = Choice(rawValue: try text()) else { throw SealingError.newerFeature }
        return choice
    }

    package mutating func text() throws -> String { String(decoding: try block(), as: UTF8.self) }

    mutating func nested<Value: FieldCodable>() throws -> Value { try Value(decoding: block()) }

    mutating func optional<Value: FieldCodable>() throws -> Value? {
        let encoded = try block()
        return encoded.isEmpty ? nil : try Value(decoding: encoded)
    }

    /// Reads a field that itself consists of any number of fields.
    package mutating func list() throws -> [[UInt8]] {
        var items = Fields(try block())
        var list: [[UInt8]] = []
        while !items.isAtEnd { list.append(try items.bytes()) }
        return list
    }

    package mutating func texts() throws -> [String] { try list().map { String(decoding: $0, as: UTF8.self) } }

    package mutating func block() throws -> Block {
        try cursor.field(lengthWidth: Self.lengthWidth)
    }
}

/// A value that is stored as `Fields`.
package protocol FieldCodable {
    init(from fields: inout Fields) throws
    var fields: [[UInt8]] { get }
}

extension FieldCodable {
    package init(decoding encoded: Block) throws {
        self = try Fields.read(encoded, with: Self.init(from:))
    }

    package var encoded: [UInt8] { Fields.join(fields) }
}
