import CMicroHTTPD
import Glibc
import Platform
import Primitives

/// HTTP over libmicrohttpd, on the calling thread. A request is answered once all of its body has come.
package final class HTTPServer: CallbackOwner {
    package typealias Reply = (status: Int, headers: [(name: String, value: String)], body: [UInt8])
    package typealias Responder = (_ method: String, _ path: String, _ body: [UInt8]) -> Reply

    /// The memory for a request's line and headers, and for the library's own buffers.
    private static let memoryForConnection: Int = 16 << 10

    private let bodyLimit: Int
    private let respond: Responder
    private var daemon: OpaquePointer?
    /// The bodies of the requests under way, by their connections.
    private var bodies: [OpaquePointer?: [UInt8]] = [:]

    /// Connections past the limit wait in the kernel's queue.
    package init(
        on listener: Listener, connections: Int, idleSeconds: Int, bodyLimit: Int, respond: @escaping Responder
    ) throws {
        self.bodyLimit = bodyLimit
        self.respond = respond
        daemon = cypher_start_http(
            try systemCall("start the server") { fcntl(listener.socket.descriptor, F_DUPFD_CLOEXEC, 0) },
            UInt32(clamping: connections), UInt32(clamping: idleSeconds), Self.memoryForConnection,
            { context, connection, path, method, _, data, count, _ in
                guard let server = HTTPServer.at(context), let path, let method, let count else {
                    return cypher_HTTP_HANG_UP
                }
                let piece: [UInt8] = Array(UnsafeRawBufferPointer(start: data, count: count.pointee))
                count.pointee = 0
                return server.take(piece, of: (String(cString: method), String(cString: path)), on: connection)
            },
            { context, connection, _, _ in HTTPServer.at(context)?.bodies[connection] = nil },
            opaque)
        guard daemon != nil else { throw SystemError("start the server", code: errno) }
    }

    deinit { MHD_stop_daemon(daemon) }

    /// Serves requests until a signal or a failure ends the process.
    package func run() throws -> Never {
        while MHD_run_wait(daemon, -1) == cypher_HTTP_GO_ON {}
        throw SystemError("wait for connections", code: errno)
    }

    /// The library calls once with the headers, once for each piece of the body, and once with nothing at the end.
    private func take(_ piece: [UInt8], of request: (method: String, path: String), on connection: OpaquePointer?)
        -> MHD_Result
    {
        guard let body = bodies[connection] else {
            bodies[connection] = []
            let declared: UnsafePointer<CChar>? = cypher_http_header(connection, "Content-Length")
            guard let declared, Int(String(cString: declared)) ?? .max > bodyLimit else { return cypher_HTTP_GO_ON }
            let headers = [("Content-Type", "text/plain; charset=utf-8"), ("Cache-Control", "no-store")]
            let reason = Array("a request may have \(ByteCount(bodyLimit))\n".utf8)
            return send((status: 413, headers: headers, body: reason), on: connection)
        }
        guard !piece.isEmpty else { return send(respond(request.method, request.path, body), on: connection) }
        // In the middle of a chunked body, all that can be done is to hang up.
        guard body.count + piece.count <= bodyLimit else { return cypher_HTTP_HANG_UP }
        bodies[connection] = body + piece
        return cypher_HTTP_GO_ON
    }

    private func send(_ reply: Reply, on connection: OpaquePointer?) -> MHD_Result {
        guard let response = cypher_http_response(reply.body, reply.body.count) else { return cypher_HTTP_HANG_UP }
        defer { MHD_destroy_response(response) }
        for (name, value) in reply.headers { MHD_add_response_header(response, name, value) }
        return MHD_queue_response(connection, UInt32(reply.status), response)
    }
}
