// The command line, as the kernel passed it.

int cypher_argument_count(void);

/// `index` must be below the count.
const char *_Nonnull cypher_argument(int index);
