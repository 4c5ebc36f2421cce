// What Swift's Glibc module leaves out: variadic calls, and names that need _GNU_SOURCE.

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/keyctl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int cypher_O_TMPFILE = __O_TMPFILE;

static inline int cypher_rename_noreplace(const char *from, const char *to) {
    return (int)syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

// Removes a file, or a folder with all that is in it. Links are not followed. It allocates nothing and takes no lock,
// so it is safe in a signal handler and when memory has run out.
static inline void cypher_remove_tree(int parent, const char *name) {
    if (unlinkat(parent, name, 0) == 0) return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    // On 64-bit Linux, `struct dirent` has the layout that getdents64 writes.
    _Static_assert(__builtin_offsetof(struct dirent, d_name) == 19, "struct dirent is not the kernel's");
    _Alignas(struct dirent) char entries[1024];
    for (long count; (count = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (char *at = entries; at < entries + count; at += ((struct dirent *)at)->d_reclen) {
            const char *child = ((struct dirent *)at)->d_name;
            if (strcmp(child, ".") != 0 && strcmp(child, "..") != 0) cypher_remove_tree(folder, child);
        }
    }
    if (folder >= 0) close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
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
