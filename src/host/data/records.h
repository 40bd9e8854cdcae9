// Delimited text as rows of any length.
#ifndef DINN_DATA_RECORDS_H
#define DINN_DATA_RECORDS_H

#include "base/arena.h"

// The separator that stands for any run of spaces and tabs.
enum { BLANKS = ' ' };

typedef struct {
    char **cells;
    size_t count, used; // `used` ends at the last cell that is not empty
    size_t line;        // where it begins, from 1
} record;

typedef struct {
    size_t count;
    record *rows; // a blank line is one empty cell
    size_t lines;
} record_list;

typedef struct {
    const char *path, *text;
    char separator;
    size_t first_line, last_line; // the number of the text's first; the last that is read
    bool strict;                  // about quotation marks
} record_source;

dinn_status records_read(record_list *list, arena *memory, record_source from);

#endif
