#include <sqlite3.h>

// Swift cannot call the variadic sqlite3_db_config.
static inline int cypher_sqlite_switch(sqlite3 *handle, int option, int is_on) {
    return sqlite3_db_config(handle, option, is_on, (int *)0);
}
