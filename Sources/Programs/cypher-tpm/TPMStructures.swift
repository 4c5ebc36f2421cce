import CTSS2
import Glibc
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
        var count = 0
        try check(.encode, Tss2_MU_TPM2B_NAME_Marshal([parent], &bytes, capacity, &count))
        try check(.encode, Tss2_MU_TPM2B_PUBLIC_Marshal([publicArea], &bytes, capacity, &count))
        try check(.encode, Tss2_MU_TPM2B_PRIVATE_Marshal([privateArea], &bytes, capacity, &count))
        return Array(bytes.prefix(count))
    }
}

extension KeyBlob {
    init(_ bytes: [UInt8]) throws {
        self.init()
        var offset = 0
        guard Tss2_MU_TPM2B_NAME_Unmarshal(bytes, bytes.count, &offset, &parent) == 0,
            Tss2_MU_TPM2B_PUBLIC_Unmarshal(bytes, bytes.count, &offset, &publicArea) == 0,
            Tss2_MU_TPM2B_PRIVATE_Unmarshal(bytes, bytes.count, &offset, &privateArea) == 0, offset == bytes.count
        else { throw CryptoError.invalidKey }
    }
}

/// A TPM2B: a two-byte size, then room for that many bytes.
protocol SizedBuffer {
    init()
    var size: UInt16 { get set }
}

extension TPM2B_DIGEST: SizedBuffer {}
extension TPM2B_ECC_PARAMETER: SizedBuffer {}
extension TPM2B_NAME: SizedBuffer {}

extension SizedBuffer {
    private static var offset: Int { MemoryLayout<UInt16>.size }
    private static var capacity: Int { MemoryLayout<Self>.size - offset }

    init(holding bytes: some ByteString) throws {
        guard bytes.count <= Self.capacity else { throw CryptoError.invalidKey }
        self.init()
        size = UInt16(bytes.count)
        bytes.withPointer { source in
            withUnsafeMutableBytes(of: &self) {
                UnsafeMutableRawBufferPointer(rebasing: $0[Self.offset...])
                    .copyMemory(from: UnsafeRawBufferPointer(start: source.start, count: source.count))
            }
        }
    }

    var contents: SecretBytes {
        withUnsafeBytes(of: self) { raw in
            SecretBytes(count: min(Int(size), Self.capacity)) { output in
                for index in 0..<output.count { output[index] = raw[Self.offset + index] }
            }
        }
    }
}

func wipe<Value>(_ value: inout Value) {
    withUnsafeMutableBytes(of: &value) { bytes in
        if let start = bytes.baseAddress { explicit_bzero(start, bytes.count) }
    }
}

/// Returns the value that an ESYS call has allocated, and wipes and frees that memory.
func take<Value>(_ pointer: UnsafeMutablePointer<Value>?) throws -> Value {
    guard let pointer else { throw CryptoError.invalidKey }
    defer {
        wipe(&pointer.pointee)
        Esys_Free(pointer)
    }
    return pointer.pointee
}

extension TPMS_ECC_POINT {
    static let coordinateSize: Int = 32

    /// Reads 0x04, X and Y. The TPM checks that the point lies on the curve.
    init(uncompressed bytes: [UInt8]) throws {
        guard bytes.count == 1 + 2 * Self.coordinateSize, bytes.first == 4 else { throw CryptoError.invalidKey }
        self.init(
            x: try TPM2B_ECC_PARAMETER(holding: bytes[1...Self.coordinateSize]),
            y: try TPM2B_ECC_PARAMETER(holding: bytes.suffix(Self.coordinateSize)))
    }

    var uncompressed: [UInt8] { [4] + x.padded + y.padded }
}

extension TPM2B_ECC_PARAMETER {
    /// A public number, at the width of the curve.
    var padded: [UInt8] { [UInt8](revealing: contents.leftPadded(to: TPMS_ECC_POINT.coordinateSize)) }
}

extension TPM2B_PUBLIC {
    /// Every key is made in the TPM, cannot leave it, and needs its authorization.
    private static let common: TPMA_OBJECT =
        TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT | TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_USERWITHAUTH

    /// The parent of all our keys. The TPM derives the same one from this template until it is cleared.
    static var storageKey: TPM2B_PUBLIC {
        var template: TPM2B_PUBLIC = p256(common | TPMA_OBJECT_DECRYPT | TPMA_OBJECT_RESTRICTED | TPMA_OBJECT_NODA)
        template.publicArea.parameters.eccDetail.symmetric = TPMT_SYM_DEF_OBJECT(
            algorithm: TPM2_ALG_AES, keyBits: TPMU_SYM_KEY_BITS(aes: 128), mode: TPMU_SYM_MODE(aes: TPM2_ALG_CFB))
        return template
    }

    static func agreementKey(countsFailures: Bool) -> TPM2B_PUBLIC {
        p256(common | TPMA_OBJECT_DECRYPT | (countsFailures ? 0 : TPMA_OBJECT_NODA))
    }

    static var signingKey: TPM2B_PUBLIC { p256(common | TPMA_OBJECT_SIGN_ENCRYPT | TPMA_OBJECT_NODA) }

    private static func p256(_ attributes: TPMA_OBJECT) -> TPM2B_PUBLIC {
        var parameters = TPMS_ECC_PARMS()
        parameters.symmetric.algorithm = TPM2_ALG_NULL
        parameters.scheme.scheme = TPM2_ALG_NULL
        parameters.curveID = TPM2_ECC_NIST_P256
        parameters.kdf.scheme = TPM2_ALG_NULL
        var template = TPM2B_PUBLIC()
        template.publicArea.type = TPM2_ALG_ECC
        template.publicArea.nameAlg = TPM2_ALG_SHA256
        template.publicArea.objectAttributes = attributes
        template.publicArea.parameters.eccDetail = parameters
        return template
    }
}
