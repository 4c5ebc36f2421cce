/// Reads and writes JSON (RFC 8259) for code that `cypher` links. Only `cypher-net` has a coder to lend, because one
/// takes FoundationEssentials, which would slow every start.
package protocol JSONCoder: Sendable {
    func encode(_ value: some Encodable) throws -> [UInt8]
    func decode<Value: Decodable>(_ type: Value.Type, from bytes: [UInt8]) throws -> Value
}
