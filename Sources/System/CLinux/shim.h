// What Swift's Glibc module leaves out: variadic calls, and names that need _GNU_SOURCE.

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/keyctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int cypher_O_TMPFILE = __O_TMPFILE;

static inline int cypher_rename_noreplace(const char *from, const char *to) {
    return (int)syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

static inline int cypher_set_undumpable(void) {
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static inline int cypher_set_pipe_size(int descriptor, int bytes) {
    return fcntl(descriptor, 1031 /* F_SETPIPE_SZ */, bytes);
}

static inline long cypher_get_affinity(unsigned long *mask, long words) {
    return syscall(SYS_sched_getaffinity, 0, words * sizeof *mask, mask);
}

static inline int cypher_pipe(int *descriptors) {
    return (int)syscall(SYS_pipe2, descriptors, O_CLOEXEC);
}

// `environ` in Glibc is a variable that Swift 6 refuses as shared mutable state.
static inline char **cypher_environment(void) {
    return __environ;
}

// The kernel keyring, for keys of type "user". libkeyutils would be one more library to load at every start.

static inline long cypher_add_key(const char *name, const void *payload, size_t count, long keyring) {
    return syscall(SYS_add_key, "user", name, payload, count, keyring);
}

static inline long cypher_find_key(long keyring, const char *name) {
    return syscall(SYS_keyctl, (long)KEYCTL_SEARCH, keyring, "user", name, 0L);
}

static inline long cypher_read_key(long key, void *payload, size_t count) {
    return syscall(SYS_keyctl, (long)KEYCTL_READ, key, payload, count);
}

static inline long cypher_keyctl(int operation, long key, long argument) {
    return syscall(SYS_keyctl, (long)operation, key, argument);
}
