// Delimited text as a grid of cells. Rows with no text in any cell are left out.
#ifndef DINN_DATA_TABLE_H
#define DINN_DATA_TABLE_H

#include "data/records.h"
#include "recipe/recipe.h"

enum { MOST_UNIT_ROWS = 2 };

typedef struct {
    const char *path;
    char separator;
    size_t rows, columns, empty_rows; // the header is not a row
    bool has_header, has_title;
    size_t header_line;                 // with no header, that of the first row
    size_t units_lines[MOST_UNIT_ROWS]; // of rows of units below the header, or 0
    char **header;                      // with none in the file: column_1, column_2, ...
    record *records;                    // by row
} table;

// `wanted` are names that help to find the header. The table lives in `memory`.
dinn_status table_read(table *t, arena *memory, const char *path, const data_settings *settings,
                       name_list wanted);

static inline const char *table_cell(const table *t, size_t row, size_t column) {
    return t->records[row].cells[column];
}

// Sets a message that begins with the cell's file, line and column.
PRINTF_LIKE(4)
void table_blame(const table *t, size_t row, size_t column, const char *format, ...);
#define BAD_CELL(...) (table_blame(__VA_ARGS__), DINN_BAD_INPUT)

#endif
