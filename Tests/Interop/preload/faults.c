// Preloaded into a process, this counts the calls that change anything under the folder FAULT_UNDER, lists them in the
// file FAULT_LOG, and does FAULT at the call whose number, from 0, is FAULT_AT:
//
//   kill    the process dies; a write gets half of its bytes out first
//   stop    the process stops until it is continued
//   EIO     that call fails
//   ENOSPC  a write gets half of its bytes out, and from then on all that needs space fails
//   EINVAL  every sync of a folder fails, as on a file system that has none

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum verdict { PASS, FAIL, TEAR };

static bool is(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static enum verdict judge(const char *call, const char *path) {
    static int count;
    const char *folder = getenv("FAULT_UNDER");
    if (strncmp(path, folder, strlen(folder)) != 0) return PASS;

    int log = open(getenv("FAULT_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
    dprintf(log, "%s %s\n", call, path);
    close(log);

    int past = count++ - atoi(getenv("FAULT_AT"));
    if (past == 0 && strcmp(call, "write") == 0 && (is("kill") || is("ENOSPC"))) return TEAR;
    if (past == 0 && is("kill")) raise(SIGKILL);
    if (past == 0 && is("stop")) raise(SIGSTOP);
    errno = is("EIO") ? EIO : ENOSPC;
    return (past == 0 && is("EIO")) || (past >= 0 && is("ENOSPC") && strcmp(call, "unlink") != 0) ? FAIL : PASS;
}

static enum verdict judge_open_file(const char *call, int descriptor) {
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 ? judge(call, path) : PASS;
}

static bool fails_to_sync(int descriptor) {
    struct stat status;
    if (judge_open_file("sync", descriptor) != PASS) return true;
    if (!is("EINVAL") || fstat(descriptor, &status) != 0 || !S_ISDIR(status.st_mode)) return false;
    errno = EINVAL;
    return true;
}

static ssize_t torn(ssize_t written) {
    if (is("kill")) raise(SIGKILL);
    errno = ENOSPC;
    return written > 0 ? written : -1;
}

ssize_t write(int file, const void *bytes, size_t count) {
    enum verdict verdict = judge_open_file("write", file);
    if (verdict == TEAR) return torn(REAL(write)(file, bytes, count / 2));
    return verdict == FAIL ? -1 : REAL(write)(file, bytes, count);
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    enum verdict verdict = judge_open_file("write", file);
    if (verdict == TEAR) return torn(REAL(pwrite64)(file, bytes, count / 2, offset));
    return verdict == FAIL ? -1 : REAL(pwrite64)(file, bytes, count, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t count, off_t offset) { return pwrite64(file, bytes, count, offset); }
int fsync(int file) { return fails_to_sync(file) ? -1 : REAL(fsync)(file); }
int fdatasync(int file) { return fails_to_sync(file) ? -1 : REAL(fdatasync)(file); }
int rename(const char *from, const char *to) { return judge("rename", to) ? -1 : REAL(rename)(from, to); }
int mkdir(const char *path, mode_t mode) { return judge("mkdir", path) ? -1 : REAL(mkdir)(path, mode); }
int unlink(const char *path) { return judge("unlink", path) ? -1 : REAL(unlink)(path); }
int remove(const char *path) { return judge("unlink", path) ? -1 : REAL(remove)(path); }
