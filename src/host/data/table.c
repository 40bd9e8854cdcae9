#include "data/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/spelling.h"
#include "base/util.h"
#include "data/cells.h"
#include "data/layout.h"

enum { ROWS_THAT_DOUBT_THE_HEADER = 8 };

// Empty cells may trail beyond the header's only in every row alike. In a single row they could be
// what is left of a last column that a stray separator has shifted.
static dinn_status check_length(const table *t, const record *row, size_t header_count) {
    const record *first = t->rows ? t->records : row;
    if (row->used > t->columns || row->count < t->columns)
        return BAD_INPUT("%s:%zu: this row has %zu cells, but the %s on line %zu has %zu%s",
                         t->path, row->line, row->used > t->columns ? row->used : row->count,
                         t->has_header ? "header" : "row", t->header_line, t->columns,
                         t->rows < ROWS_THAT_DOUBT_THE_HEADER
                             ? "; data.header and data.separator say how to read the table"
                             : "");
    if (row->count != first->count && size_max(row->count, first->count) > header_count)
        return BAD_INPUT("%s:%zu: this row has %zu cells, but the one on line %zu has %zu", t->path,
                         row->line, row->count, first->line, first->count);
    return DINN_OK;
}

// What a logger writes for a failed reading is no unit.
static bool is_unit(const char *text) {
    static const char *const failures[] = {"err",  "error", "inf",  "-inf", "+inf",
                                           "n.d.", "nd",    "fail", "ovr",  "ol"};
    bool failure = *text == '#';
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        failure = failure || names_alike(text, failures[i]);
    return !failure && (!cells_could_be_number(text) || strncmp(text, "1/", 2) == 0);
}

// Words alone, some of them above the numbers of the `last` row.
static bool holds_units(const record *row, const record *last, const data_settings *settings) {
    size_t above_numbers = 0;
    for (size_t c = 0; c < row->used; c++) {
        if (!is_unit(row->cells[c]))
            return false;
        above_numbers += !cells_is_missing_word(settings, row->cells[c]) && c < last->used &&
                         cells_is_number(last->cells[c]);
    }
    return above_numbers > 0 && row->count > 1;
}

static dinn_status check_no_totals(const table *t) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "mean", "average"};
    const record *last = &t->records[t->rows - 1];
    bool sums = false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        sums = sums || names_alike(last->cells[0], words[i]);
    for (size_t row = 0; sums && row + 1 < t->rows; row++)
        sums = strcmp(table_cell(t, row, 0), last->cells[0]) != 0;
    if (sums && t->rows > 1)
        return BAD_INPUT("%s:%zu: the last row, '%s', seems to sum up the others; remove it, or "
                         "rename it if it is data",
                         t->path, last->line, last->cells[0]);
    return DINN_OK;
}

static dinn_status name_columns(table *t, arena *memory, record_list list) {
    for (size_t i = 0; i < list.count; i++)
        t->columns = size_max(t->columns, size_min(list.rows[i].used, list.rows->count));
    TAKE(memory, t->header, t->columns);
    for (size_t c = 0; c < t->columns; c++)
        KEEP(t->header[c], arena_print(memory, "column_%zu", c + 1));
    return DINN_OK;
}

// NumPy writes its header as a comment.
static void take_header(table *t, record *header) {
    if (t->separator == BLANKS && header->used > 1 && strcmp(header->cells[0], "#") == 0 &&
        header[1].count < header->count)
        *header = (record){header->cells + 1, header->count - 1, header->used - 1, header->line};
    if (strncmp(header->cells[0], "# ", 2) == 0 && strncmp(header->cells[0], "# of ", 5) != 0)
        header->cells[0] += 2;
    t->header = header->cells;
    t->columns = header->used;
}

// In a table of one column, an empty line is a missing value. The rows take the list's place.
static dinn_status take_rows(table *t, record_list list, const data_settings *settings) {
    size_t header_count = list.rows->count, first = t->has_header;
    while (list.rows[list.count - 1].used == 0 && header_count == 1)
        list.count--;
    const record *last = &list.rows[list.count - 1];
    while (last->used == 0)
        last--;
    for (; t->has_header && first <= MOST_UNIT_ROWS && &list.rows[first] < last &&
           holds_units(&list.rows[first], last, settings);
         first++)
        t->units_lines[first - 1] = list.rows[first].line;
    t->records = list.rows;
    for (const record *row = list.rows + first; row < list.rows + list.count; row++) {
        if (row->used == 0 && header_count != 1) {
            t->empty_rows++;
            continue;
        }
        TRY(check_length(t, row, header_count));
        t->records[t->rows++] = *row;
    }
    return t->rows ? check_no_totals(t) : BAD_INPUT("%s: no rows below the header", t->path);
}

static bool is_comment(const record *row) {
    return strncmp(row->cells[0], "# ", 2) == 0 || strcmp(row->cells[0], "#") == 0;
}

dinn_status table_read(table *t, arena *memory, const char *path, const data_settings *settings,
                       name_list wanted) {
    char *text;
    size_t size;
    table_layout layout;
    TRY(file_read_text(&text, &size, memory, path));
    TRY(layout_find(&layout, memory, path, text, settings, wanted));
    *t = (table){path, layout.separator, .has_header = layout.header_line != NO_HEADER};
    record_source from = {path, text, t->separator, 1, t->has_header ? layout.header_line - 1 : 0};
    record_list list;
    TRY(records_read(&list, memory, from));
    for (size_t i = 0; i < list.count; i++)
        t->has_title = t->has_title || list.rows[i].used;

    from = (record_source){path, text, t->separator, from.last_line + 1, SIZE_MAX, true};
    TRY(records_read(&list, memory, from));
    for (; list.count > 0 && (list.rows->used == 0 || (!t->has_header && is_comment(list.rows)));
         list.count--)
        t->has_title = (list.rows++)->used || t->has_title;
    if (list.count == 0)
        return BAD_INPUT("%s: the file is empty%s", path,
                         t->has_header ? " from the line in data.header on" : "");
    t->header_line = list.rows->line;
    if (t->has_header)
        take_header(t, list.rows);
    else
        TRY(name_columns(t, memory, list));
    return take_rows(t, list, settings);
}

void table_blame(const table *t, size_t row, size_t column, const char *format, ...) {
    char problem[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    error_set("%s:%zu: column %zu (%s): %s", t->path, t->records[row].line, column + 1,
              t->header[column], problem);
}
