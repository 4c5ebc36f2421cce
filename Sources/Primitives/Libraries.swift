import CGcrypt
import CSodium

/// Starts each C library on its first use, so that a command pays only for what it calls.
enum Libraries {
    private static let sodium: Bool = sodium_init() >= 0

    private static let gcrypt: Bool = {
        // The kernel's generator needs no seed file and no start-up gathering.
        _ = cypher_gcry_control(GCRYCTL_SET_PREFERRED_RNG_TYPE, Int32(GCRY_RNG_TYPE_SYSTEM.rawValue))
        guard gcry_check_version("1.10.0") != nil else { return false }
        // libgcrypt's own locked pool is small and ends the process when it runs out, which input could bring about.
        // All memory is declared secure instead: only then does it add a point for every bit of a scalar, set or not.
        gcry_set_allocation_handler(
            { WipedHeap.allocate($0) }, { WipedHeap.allocate($0) }, { _ in 1 }, { WipedHeap.resize($0, to: $1) },
            { WipedHeap.release($0) })
        return cypher_gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0) == 0
    }()

    static func startSodium() {
        precondition(sodium, "libsodium did not start")
    }

    static func startGcrypt() {
        precondition(gcrypt, "libgcrypt 1.10 or later is needed")
    }
}

/// Turns a libgcrypt status into an error.
func check(_ status: gcry_error_t) throws(CryptoError) {
    guard status == 0 else { throw .library(String(cString: gcry_strerror(status))) }
}
