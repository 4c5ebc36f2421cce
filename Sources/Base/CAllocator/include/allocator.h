// This target has no interface of its own. Linking it into a program replaces the C library's allocation functions.
