// What an event loop needs and Swift's Glibc module leaves out.

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int cypher_SOCK_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC;

// The peer's address is not asked for.
static inline int cypher_accept(int listener) {
    return (int)syscall(SYS_accept4, listener, NULL, NULL, cypher_SOCK_FLAGS);
}
