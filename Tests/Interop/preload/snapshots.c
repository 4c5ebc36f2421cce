// Preloaded into a process, this copies its writable memory into the folder SNAPSHOTS at three moments:
//
//   passphrase  when it has read from a file of that name
//   input       when it first reads its standard input
//   exit        when it ends
//
// MOMENT.maps is /proc/self/smaps, and MOMENT.ADDRESS is the mapping that starts there. Nothing here allocates, and
// the buffers are static, so what the process has left on its heap and stack stays as it is.

#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char maps[1 << 20], path[PATH_MAX];

static void save(const char *moment, const char *suffix, size_t length, const char *start, const char *end) {
    strncat(strcat(strcat(strcat(strcpy(path, getenv("SNAPSHOTS")), "/"), moment), "."), suffix, length);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    for (ssize_t count; start < end && (count = write(file, start, end - start)) > 0;) start += count;
    close(file);
}

static void snapshot(const char *moment) {
    int file = open("/proc/self/smaps", O_RDONLY);
    char *end = maps;
    for (ssize_t count; (count = syscall(SYS_read, file, end, maps + sizeof maps - 1 - end)) > 0;) end += count;
    close(file);
    save(moment, "maps", 4, maps, end);
    for (char *line = maps, *rest; line < end; line = strchr(line, '\n') + 1) {
        char *first = (char *)strtoul(line, &rest, 16);
        if (*rest != '-') continue;
        size_t digits = rest - line;
        char *last = (char *)strtoul(rest + 1, &rest, 16);
        if (strncmp(rest, " rw", 3) == 0) save(moment, line, digits, first, last);
    }
}

static bool is_passphrase(int file) {
    static char link[] = "/proc/self/fd/?";
    link[sizeof link - 2] = '0' + file;
    ssize_t length = readlink(link, path, sizeof path);
    return length > 11 && memcmp(path + length - 11, "/passphrase", 11) == 0;
}

ssize_t read(int file, void *bytes, size_t count) {
    static bool has_read_input;
    if (file == STDIN_FILENO && !has_read_input) snapshot("input");
    has_read_input |= file == STDIN_FILENO;
    ssize_t result = syscall(SYS_read, file, bytes, count);
    if (result > 0 && is_passphrase(file)) snapshot("passphrase");
    return result;
}

__attribute__((destructor)) static void at_exit(void) { snapshot("exit"); }
