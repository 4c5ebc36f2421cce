import CTSS2
import Glibc
import Primitives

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

/// The value that an ESYS call has allocated. That memory is wiped and freed.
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

    /// From 0x04, X and Y. The TPM checks that it lies on the curve.
    init(uncompressed bytes: [UInt8]) throws {
        guard bytes.count == 1 + 2 * Self.coordinateSize, bytes.first == 4 else { throw CryptoError.invalidKey }
        self.init(
            x: try TPM2B_ECC_PARAMETER(holding: bytes[1...Self.coordinateSize]),
            y: try TPM2B_ECC_PARAMETER(holding: bytes.suffix(Self.coordinateSize)))
    }

    var uncompressed: [UInt8] {
        [4] + [x, y].flatMap { [UInt8](revealing: $0.contents.leftPadded(to: Self.coordinateSize)) }
    }
}

extension TPM2B_PUBLIC {
    /// Made in the TPM, unable to leave it, used with its authorization, and for ECDH alone.
    private static let common: TPMA_OBJECT =
        TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT | TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_USERWITHAUTH
        | TPMA_OBJECT_DECRYPT

    /// The parent of all our keys. The TPM derives the same one from this template until it is cleared.
    static var storageKey: TPM2B_PUBLIC {
        var template: TPM2B_PUBLIC = p256(common | TPMA_OBJECT_RESTRICTED | TPMA_OBJECT_NODA)
        template.publicArea.parameters.eccDetail.symmetric = TPMT_SYM_DEF_OBJECT(
            algorithm: TPM2_ALG_AES, keyBits: TPMU_SYM_KEY_BITS(aes: 128), mode: TPMU_SYM_MODE(aes: TPM2_ALG_CFB))
        return template
    }

    static func agreementKey(countsFailures: Bool) -> TPM2B_PUBLIC {
        p256(countsFailures ? common : common | TPMA_OBJECT_NODA)
    }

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
