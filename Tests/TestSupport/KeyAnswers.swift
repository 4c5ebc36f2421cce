import Primitives
import Transparency

extension KeyAnswer {
    /// Writes the answer as a server would, with the withdrawals and any entries past the most in the second list.
    package func encoded(json: any JSONCoder) throws -> [UInt8] {
        let keys = entries.filter { $0.opening.withdrawnKey == nil }.prefix(Self.mostEntries).map(\.index)
        let outline = AnswerWriter.Outline(
            address: address, keys: keys, withdrawn: entries.map(\.index).filter { !keys.contains($0) })
        let writer = AnswerWriter([outline], isBatch: false, at: checkpoint, json: json) { index in
            guard let entry = entries.first(where: { $0.index == index }) else { throw ProofError.wrongTiles }
            return (Block(entry.opening.salt + entry.opening.content), entry.path)
        }
        return [UInt8](revealing: try writer.collect(limit: .max) ?? [])
    }
}
