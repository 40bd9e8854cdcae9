// Delimited text as a grid of cells, a page at a time. Rows with no text in any cell are left out.
#ifndef DINN_DATA_TABLE_H
#define DINN_DATA_TABLE_H

#include "data/records.h"
#include "recipe/recipe.h"

enum { MOST_UNIT_ROWS = 2 };

typedef struct {
    const char *path;
    char separator;
    size_t columns;
    bool has_header, has_title;
    size_t header_line;                 // with no header, that of the first row
    size_t units_lines[MOST_UNIT_ROWS]; // of rows of units below the header, or 0
    char **header;                      // with none in the file: column_1, column_2, ...
    // The page at hand, which may have no rows. The header is not a row.
    size_t rows, earlier_rows;
    size_t empty_rows; // so far
    record *records;
    bool is_last;
    struct table_pager *pager;
} table;

// Leaves the first page at hand. `wanted` are names that help to find the header. `memory` closes
// the table.
dinn_status table_open(table *t, arena *memory, const char *path, const data_settings *settings,
                       name_list wanted);
dinn_status table_next_page(table *t);
// From the last page back to the first.
dinn_status table_rewind(table *t);

static inline const char *table_cell(const table *t, size_t row, size_t column) {
    return t->records[row].cells[column];
}

// A cell that a message may name after its page is gone. Its line is 0 if there is none.
typedef struct {
    size_t line, column;
    char text[61];
} noted_cell;

noted_cell table_note(const table *t, size_t row, size_t column);

// Sets a message that begins with the cell's file, line and column.
PRINTF_LIKE(4)
void table_blame(const table *t, size_t line, size_t column, const char *format, ...);
#define BAD_CELL(t, row, ...) (table_blame(t, (t)->records[row].line, __VA_ARGS__), DINN_BAD_INPUT)
#define BAD_NOTED_CELL(t, cell, ...)                                                               \
    (table_blame(t, (cell).line, (cell).column, __VA_ARGS__), DINN_BAD_INPUT)

#endif
