import CSSL
import Platform
import Primitives

/// The client's side of TLS by OpenSSL, from bytes to bytes. No session is resumed, so nothing links two connections.
package final class TLSClient {
    package enum Fault: Error, CustomStringConvertible {
        case unreadableAuthorities(path: String)
        case notTLS
        /// This case and the next carry the library's words for the cause.
        case untrusted(String)
        case failed(String)

        package var description: String {
            switch self {
            case .unreadableAuthorities(let path): "cannot read the certificates of CAs from \(path)"
            case .notTLS: "the server does not speak TLS"
            case .untrusted(let cause): "the server's TLS certificate is not trusted: \(cause)"
            case .failed(let cause): "TLS failed: \(cause)"
            }
        }
    }

    private static let recordSize: Int = 16 << 10

    private let session: OpaquePointer
    /// The plaintext that waits for the handshake.
    private var unsent: [UInt8] = []

    /// Starts the handshake with `host`, which is a name or an address. The CAs are those that `CurlClient` trusts.
    package init(host: String) throws {
        guard let context = SSL_CTX_new(TLS_client_method()) else { throw Self.lastFault() }
        defer { SSL_CTX_free(context) }
        if let bundle = try ThisProcess.variable("CURL_CA_BUNDLE") ?? ThisProcess.variable("SSL_CERT_FILE") {
            guard SSL_CTX_load_verify_file(context, bundle) == 1 else {
                throw Fault.unreadableAuthorities(path: bundle)
            }
        } else {
            SSL_CTX_set_default_verify_file(context)
        }
        // This call heeds SSL_CERT_DIR.
        SSL_CTX_set_default_verify_dir(context)
        guard let session = SSL_new(context) else { throw Self.lastFault() }
        self.session = session
        SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()))
        SSL_set_connect_state(session)
        guard cypher_tls_require(session, host) == 1 else { throw Self.lastFault() }
        _ = try receive([])
    }

    deinit { SSL_free(session) }

    /// Whether the server has proved who it is.
    package var isEstablished: Bool { SSL_is_init_finished(session) == 1 }

    /// Returns the plaintext that `bytes` complete. What the handshake needs in reply is added to the output.
    package func receive(_ bytes: ArraySlice<UInt8>) throws -> [UInt8] {
        bytes.withPointer { _ = BIO_write(SSL_get_rbio(session), $0.start, Int32(clamping: $0.count)) }
        ERR_clear_error()
        let (plaintext, result): ([UInt8], Int32) = Self.drain { SSL_read(session, $0, $1) }
        // At the end of the session the server closes the connection too, which the caller sees.
        guard [SSL_ERROR_WANT_READ, SSL_ERROR_ZERO_RETURN].contains(SSL_get_error(session, result)) else {
            let verdict: Int = SSL_get_verify_result(session)
            guard verdict != X509_V_OK else { throw Self.lastFault() }
            throw Fault.untrusted(String(cString: X509_verify_cert_error_string(verdict)))
        }
        send([])
        return plaintext
    }

    /// Adds `plaintext` to the output, once the server has proved who it is.
    package func send(_ plaintext: [UInt8]) {
        unsent += plaintext
        guard isEstablished, !unsent.isEmpty else { return }
        // A write into memory fails only after the session has, and `receive` reports that.
        _ = SSL_write(session, unsent, Int32(clamping: unsent.count))
        unsent = []
    }

    package func takeOutput() -> [UInt8] { Self.drain { BIO_read(SSL_get_wbio(session), $0, $1) }.bytes }

    /// Calls `read` until it gives nothing, and returns the bytes with its last result.
    private static func drain(_ read: (UnsafeMutableRawPointer, Int32) -> Int32) -> (bytes: [UInt8], result: Int32) {
        var bytes: [UInt8] = []
        var buffer = [UInt8](repeating: 0, count: recordSize)
        while true {
            let count: Int32 = read(&buffer, Int32(recordSize))
            guard count > 0 else { return (bytes, count) }
            bytes += buffer.prefix(Int(count))
        }
    }

    private static func lastFault() -> Fault {
        let code: UInt = ERR_get_error()
        guard cypher_tls_is_other_protocol(code) == 0 else { return .notTLS }
        return .failed(ERR_reason_error_string(code).map { String(cString: $0) } ?? "error \(code)")
    }
}
