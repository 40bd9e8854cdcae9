#include "data/table.h"

#include <csv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/files.h"

enum { LONGEST_TITLE = 8 };

// Cells are appended to t.header, so the grid follows the header in one array.
typedef struct {
    table t;
    char *text;               // where the next cell's text goes
    size_t done, count, used; // cells in earlier rows; in this one; up to its last non-empty one
    size_t line, row_line;    // the line being parsed, and the one this row began on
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

static void on_row(int terminator, void *context) {
    reader *r = context;
    table *t = &r->t;
    if (r->status != DINN_OK)
        return;
    if (r->used == 0) {
        t->empty_rows += t->columns > 0;
    } else if (t->columns == 0) {
        r->done = t->columns = r->used;
        t->header_line = r->row_line;
        t->cells = t->header + t->columns;
    } else if (r->used > t->columns || r->count < t->columns) {
        r->status = BAD_INPUT(
            "%s:%zu: this row has %zu cells, but the header on line %zu has %zu%s", t->path,
            r->row_line, r->used > t->columns ? r->used : r->count, t->header_line, t->columns,
            t->rows < LONGEST_TITLE ? " (remove any title above the header)" : "");
    } else {
        t->lines[t->rows++] = r->row_line;
        r->done += t->columns;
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

// The parser is fed a line at a time, so that each row knows its line.
static dinn_status parse(reader *r, struct csv_parser *parser, const char *text) {
    for (r->line = 1; *text && r->status == DINN_OK; r->line++) {
        size_t length = strcspn(text, "\r\n");
        if (r->row_line == 0 && strspn(text, " ") < length)
            r->row_line = r->line;
        length += text[length] == '\r';
        length += text[length] == '\n';
        if (csv_parse(parser, text, length, on_cell, on_row, r) != length)
            return OUT_OF_MEMORY();
        text += length;
    }
    csv_set_opts(parser, CSV_STRICT | CSV_STRICT_FINI);
    if (r->status == DINN_OK && csv_fini(parser, on_cell, on_row, r) != 0)
        return BAD_INPUT("%s:%zu: a quotation mark is never closed", r->t.path, r->row_line);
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
    if (csv_init(&parser, 0) != 0)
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
