#include "data/table.h"

#include <csv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/util.h"

enum { LONGEST_TITLE = 8 };

// Cells are appended to t.header, so the grid follows the header in one array.
typedef struct {
    table t;
    char *text;               // where the next cell's text goes
    size_t done, count, used; // cells in earlier rows; in this one; up to its last non-empty one
    size_t line, row_line;    // the line being parsed, and the one this row began on
    size_t header_count, first_count; // cells in the header and the first row, empty ones included
    dinn_status status;
} reader;

static void on_cell(void *text, size_t length, void *context) {
    reader *r = context;
    if (r->status != DINN_OK)
        return;
    r->t.header[r->done + r->count++] = r->text;
    if (length) {
        memcpy(r->text, text, length);
        r->used = r->count;
    }
    r->text += length + 1;
}

// Empty cells may trail beyond the header's only in every row alike. In a single row they could be
// what is left of a last column that a stray separator has shifted.
static void add_row(reader *r) {
    table *t = &r->t;
    r->first_count = t->rows ? r->first_count : r->count;
    bool odd = r->count != r->first_count && size_max(r->count, r->first_count) > r->header_count;
    if (r->used > t->columns || r->count < t->columns) {
        r->status = BAD_INPUT(
            "%s:%zu: this row has %zu cells, but the header on line %zu has %zu%s", t->path,
            r->row_line, r->used > t->columns ? r->used : r->count, t->header_line, t->columns,
            t->rows < LONGEST_TITLE ? " (remove any title above the header)" : "");
    } else if (odd) {
        r->status = BAD_INPUT("%s:%zu: this row has %zu cells, but the one on line %zu has %zu",
                              t->path, r->row_line, r->count, t->lines[0], r->first_count);
    } else {
        t->lines[t->rows++] = r->row_line;
        r->done += t->columns;
    }
}

// In a table of one column, an empty line is a missing value.
static void on_row(int terminator, void *context) {
    reader *r = context;
    table *t = &r->t;
    if (r->status != DINN_OK)
        return;
    if (r->used == 0 && r->header_count != 1) {
        t->empty_rows += t->columns > 0;
    } else if (t->columns == 0) {
        r->done = t->columns = r->used;
        r->header_count = r->count;
        t->header_line = r->row_line;
        t->cells = t->header + t->columns;
    } else {
        add_row(r);
    }
    r->count = r->used = r->row_line = 0;
}

// Commas come last because they also stand in numbers and names.
static char find_separator(const char *text) {
    const char *header = text + strspn(text, " \t\r\n");
    while (header > text && header[-1] == '\t')
        header--;
    for (const char *candidate = "\t;"; *candidate; candidate++) {
        bool quoted = false;
        for (const char *at = header; *at && (quoted || !strchr("\r\n", *at)); at++) {
            quoted ^= *at == '"';
            if (!quoted && *at == *candidate)
                return *candidate;
        }
    }
    return ',';
}

// The parser is fed a line at a time, so that each row knows its line. It passes over blank ones.
static dinn_status parse(reader *r, struct csv_parser *parser, const char *text) {
    for (r->line = 1; *text && r->status == DINN_OK; r->line++) {
        size_t length = strcspn(text, "\r\n");
        bool blank =
            r->row_line == 0 && strspn(text, r->t.separator == '\t' ? " " : " \t") >= length;
        r->row_line = r->row_line ? r->row_line : r->line;
        length += text[length] == '\r';
        length += text[length] == '\n';
        if (blank) {
            on_cell(NULL, 0, r);
            on_row('\n', r);
        } else if (csv_parse(parser, text, length, on_cell, on_row, r) != length) {
            if (csv_error(parser) != CSV_EPARSE)
                return OUT_OF_MEMORY();
            return BAD_INPUT("%s:%zu: a stray quotation mark; quote the whole cell, and double the "
                             "marks inside it",
                             r->t.path, r->row_line);
        }
        text += length;
    }
    if (r->status == DINN_OK && csv_fini(parser, on_cell, on_row, r) != 0)
        return BAD_INPUT("%s:%zu: a quotation mark is never closed", r->t.path, r->row_line);
    while (r->header_count == 1 && r->t.rows > 0 && !*r->t.cells[r->t.rows - 1])
        r->t.rows--;
    return r->status;
}

dinn_status table_read(table *t, arena *memory, const char *path, char separator) {
    char *text;
    size_t size, lines = 1, cells = 0;
    TRY(file_read_text(&text, &size, memory, path));
    reader r = {.t = {.path = path, .separator = separator}};
    if (!separator)
        r.t.separator = find_separator(text);
    for (size_t i = 0; i < size; i++) {
        lines += text[i] == '\n' || text[i] == '\r';
        cells += text[i] == r.t.separator;
    }
    TAKE(memory, r.t.header, cells + lines);
    TAKE(memory, r.t.lines, lines);
    TAKE(memory, r.text, size + 1);

    struct csv_parser parser;
    if (csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI) != 0)
        return OUT_OF_MEMORY();
    csv_set_delim(&parser, (unsigned char)r.t.separator);
    dinn_status status = parse(&r, &parser, text);
    csv_free(&parser);
    TRY(status);
    if (r.t.rows == 0)
        return BAD_INPUT("%s: %s", path,
                         r.t.columns ? "no rows below the header" : "the file is empty");
    *t = r.t;
    return DINN_OK;
}

void table_blame(const table *t, size_t row, size_t column, const char *format, ...) {
    char problem[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    error_set("%s:%zu: column %zu (%s): %s", t->path, t->lines[row], column + 1, t->header[column],
              problem);
}
