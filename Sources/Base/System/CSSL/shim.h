#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

// Swift cannot call macros that take arguments.

// Requires TLS 1.2 or later, and a certificate for `host`. Any trusted certificate may end the chain, as with libcurl.
static inline int cypher_tls_require(SSL *session, const char *host) {
    X509_VERIFY_PARAM *checks = SSL_get0_param(session);
    SSL_set_verify(session, SSL_VERIFY_PEER, NULL);
    SSL_set_options(session, SSL_OP_NO_RENEGOTIATION);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (!X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN)) return 0;
    // The system's configuration may ask for more.
    if (SSL_get_min_proto_version(session) < TLS1_2_VERSION && !SSL_set_min_proto_version(session, TLS1_2_VERSION))
        return 0;
    // An address is never sent as the server's name (RFC 6066, section 3).
    if (X509_VERIFY_PARAM_set1_ip_asc(checks, host)) return 1;
    return X509_VERIFY_PARAM_set1_host(checks, host, 0) && SSL_set_tlsext_host_name(session, host);
}

static inline int cypher_tls_is_other_protocol(unsigned long error) {
    return ERR_GET_LIB(error) == ERR_LIB_SSL && ERR_GET_REASON(error) == SSL_R_WRONG_VERSION_NUMBER;
}
