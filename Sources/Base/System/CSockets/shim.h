// What an event loop needs and Swift's Glibc module leaves out.

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static const int cypher_SOCK_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC;

// The peer's address is not asked for.
static inline int cypher_accept(int listener) {
    return (int)syscall(SYS_accept4, listener, NULL, NULL, cypher_SOCK_FLAGS);
}

// Returns the user at the other end of a Unix socket, or -1. `struct ucred` needs _GNU_SOURCE.
static inline long cypher_peer_user(int connection) {
    struct { pid_t process; uid_t user; gid_t group; } peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? (long)peer.user : -1;
}
