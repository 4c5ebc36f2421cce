import Keyring
import Platform
import Primitives
import Terminal
import Transparency

extension Command<Context> {
    static let logVerify: Self = Command(
        name: "verify",
        summary: "Check a proof that a file is in a log, offline",
        details: """
            PROOF is in the format c2sp.org/tlog-proof@v1, from any log. The exit code is 3 if a signature or the proof \
            fails, and 41 if the file is malformed. Cosignatures count only for the witnesses that you name.
            """,
        examples: [Example("Check an entry", "cypher log verify entry.tlog-proof --leaf entry --log-key \"$LOG_KEY\"")],
        operands: [.proof],
        options: [.leaf, .logKey, .origin] + .witnesses + [.json]
    ) { arguments, context in
        var policy: LogPolicy = try arguments.logPolicy(key: arguments.required(.logKey))
        policy.origin = arguments.value(.origin)
        let leaf: FileSource = try context.files.source(arguments.required(.leaf))
        guard let text = try context.files.source(arguments.required(.proof)).collect(limit: LogProof.sizeLimit) else {
            throw ProofError.malformed(.proof, "it is too long")
        }
        let proof = try LogProof([UInt8](revealing: text))
        let cosigners: Int
        do {
            cosigners = try proof.verify(MerkleHash(leaf: leaf), under: policy)
        } catch let error as ProofError {
            throw error.failure(error.failure.status, "Check that the proof, the leaf and the keys belong together.")
        }

        let (origin, size): (String, Int) = (proof.checkpoint.origin, proof.checkpoint.head.size)
        let witnessed: String =
            policy.quorum == 0 ? "" : ", cosigned by \(cosigners) of \(policy.witnessCount) witnesses"
        Console.error.note("Good proof: entry \(proof.index) of \(size) in \(origin)\(witnessed).")
        guard arguments.has(.json) else { return }
        let report: JSON = [
            "origin": JSON(origin), "size": JSON(size), "root": JSON(proof.checkpoint.head.root.description),
            "index": JSON(proof.index), "witnesses": JSON(cosigners),
        ]
        try Console.output.json(report)
    }
}

extension Operand {
    fileprivate static let proof: Operand = .required("PROOF", kind: .file, help: "The proof; - is standard input")
}

extension Option {
    fileprivate static let leaf: Option = .value("leaf", "FILE", kind: .file, help: "The entry, byte for byte")
    fileprivate static let logKey: Option = .value("log-key", "VERIFIERKEY", help: "The log's key, as NAME+ID+KEY")
    fileprivate static let origin: Option = .value(
        "origin", "NAME", help: "Demand this origin, where one key signs for several logs")
}
