#include <gcrypt.h>
#include <malloc.h>

// Swift cannot call variadic functions or function-like macros.

static inline gcry_error_t cypher_gcry_control(enum gcry_ctl_cmds command, int argument) {
    return gcry_control(command, argument);
}
