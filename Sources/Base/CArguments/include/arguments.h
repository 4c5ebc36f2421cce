// The command line, as the kernel passed it.

int cypher_argument_count(void);

/// `index` is below the count.
const char *_Nonnull cypher_argument(int index);
