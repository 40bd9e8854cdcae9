#include "data/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/errand.h"
#include "base/spelling.h"
#include "base/util.h"
#include "data/cells.h"
#include "data/layout.h"

enum { ROWS_THAT_DOUBT_THE_HEADER = 8 };

typedef struct {
    arena memory;
    record_list list;
    size_t end, next_line; // where the next page begins
} text_page;

// The first page stays, since the header is in it. Each later one is parsed while the one before it
// is in use.
typedef struct table_pager {
    text_file *file;
    record_source from;
    table first;
    text_page first_page, at_hand, ahead;
    errand *reading;
    size_t header_count;   // of the cells in the header, or in the first row
    record first_row;      // only its counts and line
    unsigned totals_seen;  // a bit for each of the words such as "total" that rows have begun with
    noted_cell last_total; // the last row's first cell, if it is the first with its word
} pager;

// Empty cells may trail beyond the header's only in every row alike. In a single row they could be
// what is left of a last column that a stray separator has shifted.
static dinn_status check_length(const table *t, const record *row) {
    const record *first = &t->pager->first_row;
    size_t header_count = t->pager->header_count;
    if (row->used > t->columns || row->count < t->columns)
        return BAD_INPUT("%s:%zu: this row has %zu cells, but the %s on line %zu has %zu%s",
                         t->path, row->line, row->used > t->columns ? row->used : row->count,
                         t->has_header ? "header" : "row", t->header_line, t->columns,
                         t->earlier_rows + t->rows < ROWS_THAT_DOUBT_THE_HEADER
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
    return !failure && (!cells_could_be_number(text) || starts_with(text, "1/"));
}

static bool has_numbers(const record *first, const record *last, size_t column) {
    while (first <= last && !(column < first->used && cells_is_number(first->cells[column])))
        first++;
    return first <= last;
}

// Words alone, some of them above numbers, which go on to the `last` row.
static bool holds_units(const record *row, const record *last, const data_settings *settings) {
    bool above_numbers = false;
    for (size_t c = 0; c < row->used; c++) {
        if (!is_unit(row->cells[c]))
            return false;
        above_numbers = above_numbers || (!cells_is_missing_word(settings, row->cells[c]) &&
                                          has_numbers(row + 1, last, c));
    }
    return above_numbers && row->count > 1;
}

// A bit for the word, or 0.
static unsigned total_word(const char *text) {
    static const char *const total_words[] = {"total", "totals", "grand total",
                                              "sum",   "mean",   "average"};
    for (size_t i = 0; (unsigned char)*text > '9' && i < COUNT_OF(total_words); i++) {
        if (names_alike(text, total_words[i]))
            return 1U << i;
    }
    return 0;
}

static dinn_status check_end(const table *t) {
    noted_cell total = t->pager->last_total;
    if (t->earlier_rows + t->rows == 0)
        return BAD_INPUT("%s: no rows below the header", t->path);
    if (total.line && t->earlier_rows + t->rows > 1)
        return BAD_INPUT("%s:%zu: the last row, '%s', seems to sum up the others; remove it, or "
                         "rename it if it is data",
                         t->path, total.line, total.text);
    return DINN_OK;
}

// A later page may fill a column that is empty in this one.
static dinn_status name_columns(table *t, arena *memory, record_list list) {
    for (size_t i = 0; i < list.count; i++)
        t->columns = size_max(
            t->columns, size_min(t->is_last ? list.rows[i].used : SIZE_MAX, list.rows->count));
    TAKE(memory, t->header, t->columns);
    for (size_t c = 0; c < t->columns; c++)
        KEEP(t->header[c], arena_print(memory, "column_%zu", c + 1));
    return DINN_OK;
}

// NumPy writes its header as a comment.
static void take_header(table *t, record_list list) {
    record *header = list.rows;
    if (t->separator == BLANKS && header->used > 1 && strcmp(header->cells[0], "#") == 0 &&
        (list.count == 1 || header[1].count < header->count))
        *header = (record){header->cells + 1, header->count - 1, header->used - 1, header->line};
    if (starts_with(header->cells[0], "# ") && strncmp(header->cells[0], "# of ", 5) != 0)
        header->cells[0] += 2;
    t->header = header->cells;
    t->columns = header->used;
}

// In a table of one column, an empty line is a missing value. The rows take the list's place.
static dinn_status take_rows(table *t, record_list list) {
    pager *p = t->pager;
    while (t->is_last && p->header_count == 1 && list.count > 0 &&
           list.rows[list.count - 1].used == 0)
        list.count--;
    t->records = list.rows;
    for (const record *row = list.rows; row < list.rows + list.count; row++) {
        if (row->used == 0 && p->header_count != 1) {
            t->empty_rows++;
            continue;
        }
        p->first_row = p->first_row.line ? p->first_row : *row;
        TRY(check_length(t, row));
        t->records[t->rows++] = *row;
        unsigned word = total_word(row->cells[0]) & ~p->totals_seen;
        p->totals_seen |= word;
        p->last_total.line = 0;
        if (word)
            p->last_total = table_note(t, t->rows - 1, 0);
    }
    return t->is_last ? check_end(t) : DINN_OK;
}

// Returns the rows below the header and any units.
static record_list skip_units(table *t, record_list list, const data_settings *settings) {
    size_t first = t->has_header;
    const record *last = &list.rows[list.count - 1];
    while (last->used == 0)
        last--;
    for (; t->has_header && first <= MOST_UNIT_ROWS && &list.rows[first] < last &&
           holds_units(&list.rows[first], last, settings);
         first++)
        t->units_lines[first - 1] = list.rows[first].line;
    return (record_list){list.count - first, list.rows + first};
}

// Parses the page that begins where `page` says, in the place of the one that it held.
static dinn_status read_page(text_page *page, const pager *p) {
    record_source from = p->from;
    char *text;
    arena_free(&page->memory);
    TRY(text_file_rows(&text, &page->end, &page->memory, p->file));
    from.text = text;
    from.first_line = page->next_line;
    TRY(records_read(&page->list, &page->memory, from));
    page->next_line += page->list.lines;
    return DINN_OK;
}

static dinn_status read_ahead(void *context) {
    pager *p = context;
    return read_page(&p->ahead, p);
}

static void start_after(pager *p, const text_page *page) {
    p->ahead.end = page->end;
    p->ahead.next_line = page->next_line;
    if (page->end < p->file->bytes.size)
        errand_start(p->reading);
}

dinn_status table_next_page(table *t) {
    pager *p = t->pager;
    TRY(errand_wait(p->reading));
    text_page done = p->at_hand;
    p->at_hand = p->ahead;
    p->ahead = done;
    start_after(p, &p->at_hand);
    t->earlier_rows += t->rows;
    t->rows = 0;
    t->is_last = p->at_hand.end == p->file->bytes.size;
    return take_rows(t, p->at_hand.list);
}

dinn_status table_rewind(table *t) {
    pager *p = t->pager;
    TRY(errand_wait(p->reading));
    *t = p->first;
    start_after(p, &p->first_page);
    return DINN_OK;
}

static void close_pager(void *context) {
    pager *p = context;
    arena_free(&p->first_page.memory);
    arena_free(&p->at_hand.memory);
    arena_free(&p->ahead.memory);
}

static bool is_comment(const record *row) {
    return starts_with(row->cells[0], "# ") || strcmp(row->cells[0], "#") == 0;
}

// A title need not have its quotation marks in order, so the pages begin below it.
static dinn_status open_below_title(table *t, arena *memory, const char *path,
                                    const data_settings *settings, name_list wanted) {
    SCRATCH(scratch);
    pager *p;
    table_layout layout;
    record_list title;
    TAKE(memory, p, 1);
    TRY(text_file_open(&p->file, memory, path));
    TRY(arena_defer(memory, close_pager, p));
    TRY(errand_open(&p->reading, memory, read_ahead, p));
    TRY(layout_find(&layout, &scratch, p->file, settings, wanted));
    *t = (table){path, .separator = layout.separator, .has_header = layout.header_line != NO_HEADER,
                 .pager = p};
    size_t first_line = t->has_header ? layout.header_line : 1;
    TRY(records_read(&title, &scratch,
                     (record_source){path, layout.head, t->separator, 1, first_line - 1}));
    for (size_t i = 0; i < title.count; i++)
        t->has_title = t->has_title || title.rows[i].used;
    const char *start = line_start(layout.head, first_line);
    p->from = (record_source){path, nullptr, t->separator, 0, SIZE_MAX, true};
    p->first_page = (text_page){.end = *start ? p->file->start + (size_t)(start - layout.head)
                                              : p->file->bytes.size,
                                .next_line = first_line};
    return read_page(&p->first_page, p);
}

dinn_status table_open(table *t, arena *memory, const char *path, const data_settings *settings,
                       name_list wanted) {
    TRY(open_below_title(t, memory, path, settings, wanted));
    pager *p = t->pager;
    record_list list = p->first_page.list;
    t->is_last = p->first_page.end == p->file->bytes.size;
    for (; list.count > 0 && (list.rows->used == 0 || (!t->has_header && is_comment(list.rows)));
         list.count--)
        t->has_title = (list.rows++)->used || t->has_title;
    if (list.count == 0)
        return BAD_INPUT("%s: the file is empty%s", path,
                         t->has_header ? " from the line in data.header on" : "");
    t->header_line = list.rows->line;
    KEEP(t->header_place, arena_print(memory, "%s:%zu", path, t->header_line));
    if (t->has_header)
        take_header(t, list);
    else
        TRY(name_columns(t, memory, list));
    if (t->columns > MOST_COLUMNS)
        return BAD_INPUT("%s:%zu: %zu columns, and the most is %d", path, t->header_line,
                         t->columns, MOST_COLUMNS);
    p->header_count = list.rows->count;
    TRY(take_rows(t, skip_units(t, list, settings)));
    p->first = *t;
    return table_rewind(t);
}

noted_cell table_note(const table *t, size_t row, size_t column) {
    noted_cell cell = {table_line(t, row), column};
    snprintf(cell.text, sizeof cell.text, "%s", table_cell(t, row, column));
    return cell;
}

void table_blame(const table *t, size_t line, size_t column, const char *format, ...) {
    char problem[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    error_set("%s%s%zu: column %zu (%s): %s", t->path, t->arrays ? ", row " : ":", line, column + 1,
              t->header[column], problem);
}
