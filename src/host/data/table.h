// Delimited text as a grid of cells, a page at a time. Rows with no text in any cell are left out.
// A table in memory is one page, with all its rows.
#ifndef DINN_DATA_TABLE_H
#define DINN_DATA_TABLE_H

#include "data/records.h"
#include "interval/decimal.h"
#include "recipe/recipe.h"

enum { MOST_UNIT_ROWS = 2 };

typedef struct {
    const char *path, *header_place; // the second begins a message about the names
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
    // In place of the records and the pager:
    const dinn_column *arrays;
    char (*spellings)[DECIMAL_TEXT_SIZE];
} table;

// Leaves the first page at hand. `wanted` are names that help to find the header. `memory` closes
// the table.
dinn_status table_open(table *t, arena *memory, const char *path, const data_settings *settings,
                       name_list wanted);
dinn_status table_next_page(table *t);
// From the last page back to the first.
dinn_status table_rewind(table *t);

// arrays.c: a number is spelt only when its text is asked for. That lasts until the same column's
// cell two rows on is.
dinn_status table_open_arrays(table *t, arena *memory, const char *path, const dinn_table *arrays);
const char *table_array_cell(const table *t, size_t row, size_t column);
// Of a column that has numbers. MISSING_SPAN if it is missing.
dinn_status table_array_number(span *value, const table *t, size_t row, size_t column);

static inline bool table_has_numbers(const table *t, size_t column) {
    return t->arrays && t->arrays[column].numbers;
}

static inline bool table_has_ends(const table *t, size_t column) {
    return t->arrays && t->arrays[column].uppers;
}

static inline const char *table_cell(const table *t, size_t row, size_t column) {
    return t->arrays ? table_array_cell(t, row, column) : t->records[row].cells[column];
}

static inline size_t table_line(const table *t, size_t row) {
    return t->arrays ? row + 1 : t->records[row].line;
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
#define BAD_CELL(t, row, ...) (table_blame(t, table_line(t, row), __VA_ARGS__), DINN_BAD_INPUT)
#define BAD_NOTED_CELL(t, cell, ...)                                                               \
    (table_blame(t, (cell).line, (cell).column, __VA_ARGS__), DINN_BAD_INPUT)

#endif
