/// Whose signatures a checkpoint needs.
package struct LogPolicy: Sendable, Equatable {
    package let key: VerifierKey
    package let witnesses: [VerifierKey]
    package let quorum: Int
    /// Nil admits any, since a log need not name its key after its origin.
    package var origin: String?

    package init(key: VerifierKey, witnesses: [VerifierKey] = [], quorum: Int = 0, origin: String? = nil) {
        self.key = key
        self.witnesses = witnesses
        self.quorum = quorum
        self.origin = origin
    }

    /// One key under two names is one witness.
    package var witnessCount: Int { Set(witnesses.map(\.publicKey)).count }

    /// Returns how many of the witnesses have cosigned.
    @discardableResult
    package func check(_ checkpoint: Checkpoint) throws(ProofError) -> Int {
        try checkLogSignature(of: checkpoint)
        return try countWitnesses(of: checkpoint)
    }

    /// Enough to hold the checkpoint against the log, but not to believe it.
    package func checkLogSignature(of checkpoint: Checkpoint) throws(ProofError) {
        guard try checkpoint.note.isSigned(by: key) else { throw .notSigned(by: key.label) }
        if let origin, !origin.utf8.elementsEqual(checkpoint.origin.utf8) {
            throw .wrongOrigin(checkpoint.origin, expected: origin)
        }
    }

    /// Throws below the quorum. A cosignature does not cover its signer's name, so public keys are counted.
    @discardableResult
    package func countWitnesses(of checkpoint: Checkpoint) throws(ProofError) -> Int {
        var cosigners: Set<[UInt8]> = []
        for witness in witnesses where try checkpoint.note.isSigned(by: witness) { cosigners.insert(witness.publicKey) }
        guard cosigners.count >= quorum else {
            throw .tooFewWitnesses(cosigners.count, of: witnessCount, needed: quorum)
        }
        return cosigners.count
    }
}
