#include "arguments.h"

static int count;
static char **words;

// glibc calls constructors with the arguments of main.
__attribute__((constructor)) static void remember(int argc, char **argv) {
    count = argc;
    words = argv;
}

int cypher_argument_count(void) { return count; }

const char *cypher_argument(int index) { return words[index]; }
