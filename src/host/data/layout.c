#include "data/layout.h"

#include <stdio.h>
#include <string.h>

#include "base/spelling.h"
#include "data/cells.h"

enum { SAMPLE_LINES = 100, LONGEST_TITLE = 50, BODY_ROWS = 3 };

typedef struct {
    size_t numbers, words, splits;
} harvest;

static harvest count_cells(record_list sample) {
    harvest h = {0};
    for (const record *row = sample.rows; row < sample.rows + sample.count; row++) {
        h.splits += row->count > 1;
        for (size_t c = 0; c < row->used; c++) {
            h.numbers += cells_is_number(row->cells[c]);
            h.words += *row->cells[c] && !cells_is_number(row->cells[c]);
        }
    }
    return h;
}

// Blanks stand in any text, so they must not find their numbers by cutting words apart.
static bool blanks_are_better(harvest h, harvest best) {
    if (h.numbers == 0 || h.numbers < best.numbers)
        return false;
    bool few_more_words = h.numbers > best.numbers && h.words <= best.words + h.splits / 2;
    return best.numbers == 0 || few_more_words || 2 * h.words < best.words;
}

// The right separator leaves the most numbers whole. On a tie the first that splits anything stays.
static bool is_better(char separator, harvest h, harvest best) {
    if (separator == BLANKS)
        return h.splits && blanks_are_better(h, best);
    return h.numbers > best.numbers || (h.numbers == best.numbers && h.splits && !best.splits);
}

// Commas come late because they also stand in numbers and names.
static dinn_status find_separator(record_source *from, arena *memory) {
    harvest best = {0};
    char chosen = ',';
    for (const char *candidate = "\t;, "; *candidate; candidate++) {
        record_list sample;
        from->separator = *candidate;
        TRY(records_read(&sample, memory, *from));
        harvest h = count_cells(sample);
        if (is_better(*candidate, h, best)) {
            best = h;
            chosen = *candidate;
        }
    }
    from->separator = chosen;
    return DINN_OK;
}

typedef struct {
    const data_settings *settings;
    const record *body[BODY_ROWS]; // the sample's last rows; some may be NULL
} header_search;

static bool has_numbers_below(const header_search *s, size_t column) {
    for (size_t i = 0; i < BODY_ROWS && s->body[i]; i++) {
        if (column < s->body[i]->used && cells_is_number(s->body[i]->cells[column]))
            return true;
    }
    return false;
}

// It has a number, and no word where the body has numbers.
static bool is_data(const header_search *s, const record *row) {
    bool numbers = false;
    for (size_t c = 0; c < row->used || c < s->body[0]->used; c++) {
        if (c < row->count && cells_is_number(row->cells[c]))
            numbers = true;
        else if (has_numbers_below(s, c) &&
                 (c >= row->count || !cells_is_missing_word(s->settings, row->cells[c])))
            return false;
    }
    return numbers;
}

// How much it is like a header: above all by the wanted names that it has, and then by its words.
typedef struct {
    size_t wanted, words;
} likeness;

static likeness judge(const record *row, name_list wanted) {
    likeness l = {0};
    for (size_t c = 0; c < row->used; c++) {
        if (!*row->cells[c] || cells_is_number(row->cells[c]))
            continue;
        size_t i = 0;
        while (i < wanted.count && !names_alike(wanted.items[i].text, row->cells[c]))
            i++;
        l.wanted += i < wanted.count;
        l.words++;
    }
    return l;
}

// As pandas writes the header of columns that have no names.
static bool counts_from_zero(const record *row) {
    size_t first = !*row->cells[0];
    for (size_t c = first; c < row->used; c++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", c - first);
        if (strcmp(number, row->cells[c]) != 0)
            return false;
    }
    return row->used >= first + 3;
}

// A title may look like data, so the search goes past such a row until it has found a wanted name.
static dinn_status find_header(size_t *line, header_search *s, record_list sample, name_list wanted,
                               record_source from) {
    char separator = from.separator;
    for (size_t i = sample.count, kept = 0; i-- > 0 && kept < BODY_ROWS;) {
        if (sample.rows[i].used)
            s->body[kept++] = &sample.rows[i];
    }
    const record *data = nullptr;
    likeness best = {0};
    *line = NO_HEADER;
    if (!s->body[0])
        return DINN_OK;
    for (const record *row = sample.rows; row < sample.rows + sample.count; row++) {
        if (!row->used || row->line > LONGEST_TITLE)
            continue;
        if (is_data(s, row)) {
            data = data ? data : row;
            if (best.wanted)
                break;
            continue;
        }
        likeness l = judge(row, wanted);
        if (*row->cells[0] == '#' && !l.wanted &&
            row->count != s->body[0]->count + (separator == BLANKS)) // a comment
            continue;
        if (l.wanted > best.wanted ||
            (l.wanted == best.wanted && l.words > best.words && (!data || l.wanted))) {
            best = l;
            *line = row->line;
        }
    }
    if (data && !best.wanted && counts_from_zero(data))
        return BAD_INPUT(
            "%s:%zu: this row could be a header or data; set data.header to %zu or none", from.path,
            data->line, data->line);
    return DINN_OK;
}

dinn_status layout_find(table_layout *layout, arena *memory, const text_file *file,
                        const data_settings *settings, name_list wanted) {
    size_t header = settings->header_line;
    size_t first = header && header != NO_HEADER ? header : 1;
    char *text;
    TRY(text_file_head(&text, memory, file, first + SAMPLE_LINES));
    record_source from = {file->path, line_start(text, first), settings->separator, first,
                          first + SAMPLE_LINES};
    if (!from.separator)
        TRY(find_separator(&from, memory));
    *layout = (table_layout){from.separator, header, text};
    if (header)
        return DINN_OK;
    record_list sample;
    TRY(records_read(&sample, memory, from));
    return find_header(&layout->header_line, &(header_search){settings}, sample, wanted, from);
}
