// Reading a whole file, scratch files, and replacing a file so that a failure leaves the old one as
// it was.
#ifndef DINN_BASE_FILES_H
#define DINN_BASE_FILES_H

#include <limits.h>
#include <stdio.h>

#include "base/arena.h"

enum { LONGEST_TEXT = 1 << 20 };

// A small file's text without a byte-order mark, ending in a zero byte and holding no other.
dinn_status file_read_text(char **text, size_t *size, arena *memory, const char *path);

// A whole file of any kind, with a zero byte after it.
dinn_status file_read_bytes(char **bytes, size_t *size, arena *memory, const char *path);

// Fails if the bytes have a zero among them.
dinn_status file_check_text(const char *path, const char *bytes, size_t count);
// The length of the byte-order mark that the bytes begin with, or 0.
size_t file_mark_length(const char *bytes, size_t count);

// A file with no name, in $TMPDIR or else /var/tmp, which unlike /tmp is never in memory.
dinn_status file_open_scratch(FILE **file);
// Says why the last call on such a file failed.
dinn_status file_blame_scratch(void);

// A file that is being written. It is a temporary one beside `path` until it is whole, but a device
// or pipe is written in place. A NULL path is standard output.
typedef struct {
    FILE *file;      // a failure to write needs no status: the stream remembers it
    bool is_scratch; // and is then copied to the device in the end
    const char *path;
    char target[PATH_MAX], temporary[PATH_MAX + 32];
} output;

// With `seeks`, the file can also be read and sought in.
dinn_status output_open(output *o, const char *path, bool seeks);
dinn_status output_blame(const output *o);
// Syncs and renames the file if `status` is good, and otherwise discards it. Returns the outcome.
dinn_status output_close(output *o, dinn_status status);
// Fails if a file could not be begun at `path`, and changes nothing.
dinn_status output_check(const char *path);

// Does nothing if it is there already.
dinn_status folder_make(const char *path);

#endif
