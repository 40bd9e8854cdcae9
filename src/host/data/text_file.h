// A text file of any size, read in pieces that end between rows.
#ifndef DINN_DATA_TEXT_FILE_H
#define DINN_DATA_TEXT_FILE_H

#include "base/arena.h"
#include "base/spool.h"

enum { LONGEST_ROW = 64 << 20 };

typedef struct {
    const char *path;
    spool bytes;
    size_t start; // past any byte-order mark
} text_file;

// What comes through a pipe is kept, so that it can be read again. `memory` closes the file.
dinn_status text_file_open(text_file **file, arena *memory, const char *path);
// At least the first `lines` lines, or as many as there are in LONGEST_ROW bytes.
dinn_status text_file_head(char **text, arena *memory, const text_file *file, size_t lines);
// Some whole rows, which begin at *offset. That moves past them, at last to the file's size. Blank
// lines go with the row after them.
dinn_status text_file_rows(char **text, size_t *offset, arena *memory, const text_file *file);

// With its ending, which is any of the three.
size_t line_length(const char *text);
// The start of a line, counted from 1, or the text's end.
const char *line_start(const char *text, size_t line);

#endif
