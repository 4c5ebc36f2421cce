// Preloaded into a process, this makes it look as if /proc were not mounted, and as if each file named `bound` were a
// mount point. Real mounts would need privileges that a container may not have.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_missing(const char *path) {
    if (strncmp(path, "/proc/", 6) != 0) return false;
    errno = ENOENT;
    return true;
}

ssize_t readlink(const char *path, char *target, size_t count) {
    return is_missing(path) ? -1 : readlinkat(AT_FDCWD, path, target, count);
}

int access(const char *path, int mode) { return is_missing(path) ? -1 : faccessat(AT_FDCWD, path, mode, 0); }

int rename(const char *from, const char *to) {
    if (strcmp(basename(to), "bound") != 0) return renameat(AT_FDCWD, from, AT_FDCWD, to);
    errno = EBUSY;
    return -1;
}
