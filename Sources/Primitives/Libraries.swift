import CGcrypt
import CSodium

/// Starts each C library on its first use, so that a command pays only for what it calls.
enum Libraries {
    private static let sodium: Bool = sodium_init() >= 0

    private static let gcrypt: Bool = {
        // The kernel's generator needs no seed file and no start-up gathering.
        _ = cypher_gcry_control(GCRYCTL_SET_PREFERRED_RNG_TYPE, Int32(GCRY_RNG_TYPE_SYSTEM.rawValue))
        guard gcry_check_version("1.10.0") != nil else { return false }
        // libgcrypt wipes its contexts and numbers when it frees them. Its own locked pool is small and ends the
        // process when it runs out, which input could bring about.
        _ = cypher_gcry_control(GCRYCTL_DISABLE_SECMEM, 0)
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
