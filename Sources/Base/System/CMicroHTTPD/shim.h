#include <microhttpd.h>

// Swift cannot call variadic functions.

// A daemon without threads of its own, which MHD_run_wait drives. It takes `listener` over.
static inline struct MHD_Daemon *cypher_start_http(int listener, unsigned connections, unsigned idle_seconds,
                                                   size_t memory_each, MHD_AccessHandlerCallback handle,
                                                   MHD_RequestCompletedCallback forget,
                                                   MHD_NotifyConnectionCallback count, void *context) {
    return MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, handle, context,
                            MHD_OPTION_LISTEN_SOCKET, listener,
                            MHD_OPTION_CONNECTION_LIMIT, connections,
                            MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, memory_each,
                            MHD_OPTION_NOTIFY_COMPLETED, forget, context,
                            MHD_OPTION_NOTIFY_CONNECTION, count, context,
                            MHD_OPTION_END);
}

// The library's enumerations reach Swift under names that depend on its version.

static const enum MHD_Result cypher_HTTP_GO_ON = MHD_YES;
static const enum MHD_Result cypher_HTTP_HANG_UP = MHD_NO;
static const enum MHD_ConnectionNotificationCode cypher_HTTP_OPENED = MHD_CONNECTION_NOTIFY_STARTED;
static const ssize_t cypher_HTTP_END = MHD_CONTENT_READER_END_OF_STREAM;
static const ssize_t cypher_HTTP_BREAK_OFF = MHD_CONTENT_READER_END_WITH_ERROR;

static inline int cypher_http_socket(struct MHD_Connection *connection) {
    const union MHD_ConnectionInfo *info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    return info ? info->connect_fd : -1;
}

static inline const char *cypher_http_header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static inline struct MHD_Response *cypher_http_response(const void *body, size_t count) {
    return MHD_create_response_from_buffer(count, (void *)body, MHD_RESPMEM_MUST_COPY);
}

// A response of unknown length, whose body `read` gives until it returns one of the two values above.
static inline struct MHD_Response *cypher_http_stream(size_t block, MHD_ContentReaderCallback read, void *context) {
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, block, read, context, NULL);
}
