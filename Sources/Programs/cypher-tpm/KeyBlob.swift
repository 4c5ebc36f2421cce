import CTSS2
import Primitives

/// A key as the store keeps it: the name of its parent, its public area, and its private area, which only that
/// parent can decrypt. They follow one another in the TPM's own encoding.
struct KeyBlob {
    var parent: TPM2B_NAME = TPM2B_NAME()
    var publicArea: TPM2B_PUBLIC = TPM2B_PUBLIC()
    var privateArea: TPM2B_PRIVATE = TPM2B_PRIVATE()

    var point: [UInt8] { publicArea.publicArea.unique.ecc.uncompressed }

    func encoded() throws -> [UInt8] {
        let capacity: Int = MemoryLayout<KeyBlob>.size
        var bytes = [UInt8](repeating: 0, count: capacity)
        var count: Int = 0
        try check(.encode, Tss2_MU_TPM2B_NAME_Marshal([parent], &bytes, capacity, &count))
        try check(.encode, Tss2_MU_TPM2B_PUBLIC_Marshal([publicArea], &bytes, capacity, &count))
        try check(.encode, Tss2_MU_TPM2B_PRIVATE_Marshal([privateArea], &bytes, capacity, &count))
        return Array(bytes.prefix(count))
    }
}

extension KeyBlob {
    init(_ bytes: [UInt8]) throws {
        self.init()
        var offset: Int = 0
        guard Tss2_MU_TPM2B_NAME_Unmarshal(bytes, bytes.count, &offset, &parent) == 0,
            Tss2_MU_TPM2B_PUBLIC_Unmarshal(bytes, bytes.count, &offset, &publicArea) == 0,
            Tss2_MU_TPM2B_PRIVATE_Unmarshal(bytes, bytes.count, &offset, &privateArea) == 0, offset == bytes.count
        else { throw CryptoError.invalidKey }
    }
}
