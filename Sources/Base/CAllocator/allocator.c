// Ends the program with a message and exit code 1 when memory runs out.
//
// Swift's runtime, GMP and libgcrypt abort when an allocation fails, and other libraries return an error that could
// pass for bad data. So these functions wrap the system's allocator, for every library in the process.

#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// The sanitizers bring an allocator of their own.
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

// Platform defines it. It removes temporary files and restores the terminal.
void cypher_clean_up(void);

static _Noreturn void out_of_memory(void) {
    static const char message[] = "error: out of memory\n"
                                  "hint: Free some memory, or raise the limits that 'ulimit -v' and 'ulimit -d' show.\n";
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    // Unoptimized Swift may allocate while it cleans up, which leads back here on the same thread.
    static _Thread_local bool is_cleaning_up;
    if (!is_cleaning_up) {
        while (atomic_flag_test_and_set(&is_ending)) pause();
        is_cleaning_up = true;
        cypher_clean_up();
    }
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static void *checked(void *memory) {
    if (!memory && errno == ENOMEM) out_of_memory();
    return memory;
}

// Gives the function that `name` would be without this file, which may be that of a preloaded allocator.
#define NEXT(name) \
    ({ \
        static _Atomic(__typeof__(&name)) next; \
        if (!next) next = dlsym(RTLD_NEXT, #name); \
        (__typeof__(&name))next; \
    })

void *malloc(size_t size) { return checked(NEXT(malloc)(size)); }

void *calloc(size_t count, size_t size) { return checked(NEXT(calloc)(count, size)); }

void *aligned_alloc(size_t alignment, size_t size) { return checked(NEXT(aligned_alloc)(alignment, size)); }

// A size of zero frees the memory, and the null pointer is then no failure.
void *realloc(void *old, size_t size) {
    void *memory = NEXT(realloc)(old, size);
    return size ? checked(memory) : memory;
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    int code = NEXT(posix_memalign)(memory, alignment, size);
    if (code == ENOMEM) out_of_memory();
    return code;
}

// The main thread's stack grows on demand, and the kernel sends SIGSEGV if the address space is used up by then.
// Under a limit, the stack therefore takes its room before the heap can.
__attribute__((constructor)) static void reserve_stack(void) {
    const size_t size = 512 << 10, margin = 64 << 10;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur < 2 * size) return;
    void *room = mmap(NULL, size + margin, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) out_of_memory();
    munmap(room, size + margin);
    volatile char *volatile bottom = alloca(size);
    *bottom = 0;
}

#endif
