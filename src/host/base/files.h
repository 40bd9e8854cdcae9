// Reading a whole file, and replacing one so that a failure leaves the old one as it was.
#ifndef DINN_BASE_FILES_H
#define DINN_BASE_FILES_H

#include <stdio.h>

#include "base/arena.h"

// The file's text without a byte-order mark, ending in a zero byte and holding no other.
dinn_status file_read_text(char **text, size_t *size, arena *memory, const char *path);

// A failure to write needs no status: the stream remembers it.
typedef void file_writer(FILE *file, const void *content);

// Lets `write` fill a temporary file beside `path`, syncs it and renames it. A device or pipe is
// written in place, and a NULL path is standard output. With no writer, only checks that this could
// begin.
dinn_status file_replace(const char *path, file_writer *write, const void *content);

#endif
