// Reading a whole file, and replacing one so that a failure leaves the old one as it was.
#ifndef DINN_BASE_FILES_H
#define DINN_BASE_FILES_H

#include "base/arena.h"

// The file's text without a byte-order mark, ending in a zero byte and holding no other.
dinn_status file_read_text(char **text, size_t *size, arena *memory, const char *path);

// Writes to the file that it is given, which exists. `shown` is the name to use in messages.
typedef dinn_status file_writer(const char *path, const char *shown, const void *content);

// Lets `write` fill a temporary file beside `path`, syncs it and renames it. A device or pipe is
// written in place. With no writer, only checks that this could begin.
dinn_status file_replace(const char *path, file_writer *write, const void *content);

#endif
