// Delimited text as a grid of cells. Rows with no text in any cell are left out.
#ifndef DINN_DATA_TABLE_H
#define DINN_DATA_TABLE_H

#include "base/arena.h"

typedef struct {
    const char *path;
    char separator;
    size_t rows, columns, empty_rows; // the header is not a row
    size_t header_line;
    char **header, **cells; // cells are row-major
    size_t *lines;          // where each row begins in the file, from 1
} table;

// A `separator` of 0 is told from the header. The table lives in `memory`.
dinn_status table_read(table *t, arena *memory, const char *path, char separator);

static inline const char *table_cell(const table *t, size_t row, size_t column) {
    return t->cells[row * t->columns + column];
}

// Sets a message that begins with the cell's file, line and column.
PRINTF_LIKE(4)
void table_blame(const table *t, size_t row, size_t column, const char *format, ...);
#define BAD_CELL(...) (table_blame(__VA_ARGS__), DINN_BAD_INPUT)

#endif
