// Bytes that are added in order and read in any: in memory while they are few, and then in a
// scratch file. Any number of threads may read at once.
#ifndef DINN_BASE_SPOOL_H
#define DINN_BASE_SPOOL_H

#include <stdio.h>

#include "base/error.h"

// Zeroed but for `most_in_memory`, it is empty.
typedef struct {
    size_t most_in_memory, size, capacity;
    char *bytes;
    FILE *file;       // in place of `bytes`
    const char *path; // of a file that is no scratch file
} spool;

dinn_status spool_add(spool *s, const void *bytes, size_t count);
dinn_status spool_read(void *into, const spool *s, size_t first, size_t count);
// Leaves it empty. It takes a spool, in the form that arena_defer needs.
void spool_clear(void *s);

#endif
