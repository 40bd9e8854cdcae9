#include "data/records.h"

#include <csv.h>
#include <stdint.h>
#include <string.h>

#include "data/text_file.h"

typedef struct {
    record_source from;
    record_list list;
    record *row; // under way; its line is 0 until it begins
    char *text;  // where the next cell's text goes
    char *line;  // room for one with its blanks squeezed
    bool quoted; // whether that ended inside quotation marks
} reader;

static void on_cell(void *text, size_t length, void *context) {
    reader *r = context;
    r->row->cells[r->row->count++] = r->text;
    if (length) {
        memcpy(r->text, text, length);
        r->row->used = r->row->count;
    }
    r->text[length] = '\0';
    r->text += length + 1;
}

static void on_row(int terminator, void *context) {
    reader *r = context;
    r->row[1] = (record){r->row->cells + r->row->count};
    r->row++;
}

// Leaves one tab between cells.
static size_t squeeze(reader *r, const char *line, size_t length) {
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        r->quoted ^= line[i] == '"';
        if (r->quoted || (line[i] != ' ' && line[i] != '\t'))
            r->line[kept++] = line[i];
        else if (kept > 0 && !strchr(" \t\r\n", line[i + 1]))
            r->line[kept++] = '\t';
    }
    return kept;
}

static dinn_status feed(reader *r, struct csv_parser *parser, const char *line, size_t length) {
    if (r->from.separator == BLANKS) {
        length = squeeze(r, line, length);
        line = r->line;
    }
    if (csv_parse(parser, line, length, on_cell, on_row, r) == length)
        return DINN_OK;
    if (csv_error(parser) != CSV_EPARSE)
        return OUT_OF_MEMORY();
    return BAD_INPUT("%s:%zu: a stray quotation mark; quote the whole cell, and double the marks "
                     "inside it",
                     r->from.path, r->row->line);
}

// The parser is fed a line at a time, so that each row knows its line. It passes over blank ones.
static dinn_status parse(reader *r, struct csv_parser *parser, const char *text, const char *end) {
    const char *blanks = r->from.separator == '\t' ? " " : " \t";
    for (size_t line = r->from.first_line, length; text < end; line++, text += length) {
        length = line_length(text);
        r->list.lines++;
        bool blank = r->row->line == 0 && (unsigned char)*text <= ' ' &&
                     strchr("\r\n", text[strspn(text, blanks)]);
        r->row->line = r->row->line ? r->row->line : line;
        if (blank) {
            on_cell(nullptr, 0, r);
            on_row('\n', r);
        } else {
            TRY(feed(r, parser, text, length));
        }
    }
    if (csv_fini(parser, on_cell, on_row, r) != 0)
        return BAD_INPUT("%s:%zu: a quotation mark is never closed", r->from.path, r->row->line);
    return DINN_OK;
}

dinn_status records_read(record_list *list, arena *memory, record_source from) {
    const char *text = from.text;
    const char *end = from.last_line == SIZE_MAX
                          ? text + strlen(text)
                          : line_start(text, from.last_line + 2 - from.first_line);
    char separator = (char)(from.separator == BLANKS ? '\t' : from.separator);
    size_t size = (size_t)(end - text);
    unsigned most_rows = 1, separators = 0; // a page is far smaller than these can count
#pragma omp simd reduction(+ : most_rows, separators)
    for (size_t i = 0; i < size; i++) {
        most_rows += (text[i] == '\n') | (text[i] == '\r');
        separators += (text[i] == separator) | (text[i] == from.separator);
    }
    reader r = {from};
    RESERVE(memory, r.list.rows, (size_t)most_rows + 1);
    r.list.rows[0] = (record){0};
    RESERVE(memory, r.list.rows->cells, (size_t)separators + most_rows);
    RESERVE(memory, r.text, size + 1);
    RESERVE(memory, r.line, from.separator == BLANKS ? size : 0);
    r.row = r.list.rows;

    struct csv_parser parser;
    if (csv_init(&parser, from.strict ? CSV_STRICT | CSV_STRICT_FINI : 0) != 0)
        return OUT_OF_MEMORY();
    csv_set_delim(&parser, (unsigned char)separator);
    dinn_status status = parse(&r, &parser, text, end);
    csv_free(&parser);
    *list = (record_list){(size_t)(r.row - r.list.rows), r.list.rows, r.list.lines};
    return status;
}
