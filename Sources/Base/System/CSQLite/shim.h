#include <sqlite3.h>
#include <string.h>

// Swift cannot call the variadic sqlite3_db_config.
static inline int cypher_sqlite_switch(sqlite3 *handle, int option, int is_on) {
    return sqlite3_db_config(handle, option, is_on, (int *)0);
}

// SQLite's own methods for a database file, with another for writing. It must outlive the connection.
struct cypher_sqlite_methods {
    sqlite3_io_methods methods;
    int (*write)(sqlite3_file *, const void *, int, sqlite3_int64);
};

// Zeroes the unallocated middle of a table's leaf page before it is written (sqlite.org/fileformat2.html, 1.6). When
// SQLite rebalances pages it leaves copies of cells there, which secure_delete never reaches. Any other page that could
// start with the same byte starts with a page number, so the file must stay below 0x0D000000 pages.
static inline int cypher_sqlite_write(sqlite3_file *file, const void *bytes, int count, sqlite3_int64 offset) {
    unsigned char *page = (unsigned char *)bytes;
    if (count >= 512 && offset > 0 && offset % count == 0 && page[0] == 0x0D) {
        int start = 8 + 2 * (page[3] << 8 | page[4]), end = page[5] << 8 | page[6];
        if (start < end && end <= count) memset(page + start, 0, (size_t)(end - start));
    }
    return ((const struct cypher_sqlite_methods *)file->pMethods)->write(file, bytes, count, offset);
}

static inline int cypher_sqlite_zero_gaps(sqlite3 *handle, struct cypher_sqlite_methods *storage) {
    sqlite3_file *file = 0;
    int status = sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (status != SQLITE_OK || !file || !file->pMethods) return SQLITE_IOERR;
    *storage = (struct cypher_sqlite_methods){*file->pMethods, file->pMethods->xWrite};
    storage->methods.xWrite = cypher_sqlite_write;
    file->pMethods = &storage->methods;
    return SQLITE_OK;
}
