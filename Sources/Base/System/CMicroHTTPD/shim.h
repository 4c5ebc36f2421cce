#include <microhttpd.h>

// Swift cannot call variadic functions.

// A daemon without threads of its own, which MHD_run_wait drives. It takes `listener` over.
static inline struct MHD_Daemon *cypher_start_http(int listener, unsigned connections, unsigned idle_seconds,
                                                   size_t memory_each, MHD_AccessHandlerCallback handle,
                                                   MHD_RequestCompletedCallback forget, void *context) {
    return MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, handle, context,
                            MHD_OPTION_LISTEN_SOCKET, listener,
                            MHD_OPTION_CONNECTION_LIMIT, connections,
                            MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, memory_each,
                            MHD_OPTION_NOTIFY_COMPLETED, forget, context,
                            MHD_OPTION_END);
}

// The library's enumerations reach Swift under names that depend on its version.

static const enum MHD_Result cypher_HTTP_GO_ON = MHD_YES;
static const enum MHD_Result cypher_HTTP_HANG_UP = MHD_NO;

static inline const char *cypher_http_header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static inline struct MHD_Response *cypher_http_response(const void *body, size_t count) {
    return MHD_create_response_from_buffer(count, (void *)body, MHD_RESPMEM_MUST_COPY);
}
