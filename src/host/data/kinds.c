#include "data/kinds.h"

#include <string.h>
#include <strings.h>

#include "base/util.h"

enum { COUNTED_ROWS = 2000, MOST_GUESSED_LABELS = 32 };

static bool is_called_an_identifier(const char *name) {
    size_t length = strlen(name);
    const char *end = name + length - size_min(length, 3);
    return strcasecmp(name, "id") == 0 || strcasecmp(end, "_id") == 0 ||
           strcasecmp(end, " id") == 0 || starts_with(name, "Unnamed: ");
}

// The ID of a pipe is its inner diameter.
static void look_for_fractions(kind_evidence *e, const table *t, size_t column) {
    for (size_t row = 0; row < t->rows && e->rows + row < COUNTED_ROWS; row++) {
        span x;
        if (decimal_read(&x, table_cell(t, row, column)) && x.lower != floor(x.lower))
            e->has_fraction = true;
    }
}

// These names may also be measurements: "no" is a gas.
static void follow_count(kind_evidence *e, const table *t, size_t column) {
    static const char *const names[] = {"#",     "no",     "no.",    "nr",     "n",     "row",
                                        "index", "number", "record", "sample", "serial"};
    bool listed = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        listed = listed || strcasecmp(e->name, names[i]) == 0;
    e->miscounts = e->miscounts || !listed;
    for (size_t row = 0; !e->miscounts && row < t->rows; row++) {
        const char *text = table_cell(t, row, column);
        span x = {0};
        e->miscounts = text[strspn(text, "0123456789")] || !decimal_read(&x, text) ||
                       (e->rows + row > 0 && x.lower != 1 + e->last);
        e->last = x.lower;
    }
}

static bool is_date_or_time(const char *text) {
    date ignored;
    size_t hours = strspn(text, "0123456789");
    const char *rest = text + hours;
    bool clock = hours > 0 && hours <= 2 && *rest && strspn(rest + 1, "0123456789") == 2 &&
                 (*rest == ':' || (*rest == '.' && rest[3] == '.' && strlen(rest) == 6));
    return clock || date_read(&ignored, text, DATES_DAY_FIRST) ||
           date_read(&ignored, text, DATES_MONTH_FIRST);
}

static void count_texts(kind_evidence *e, const table *t, size_t column,
                        const data_settings *settings) {
    bool may_be_dates = strcasestr(e->name, "date");
    for (size_t row = 0; row < t->rows && !e->has_number; row++) {
        const char *text = table_cell(t, row, column);
        e->empty += !*text;
        if (cells_is_missing_label(t, settings, text))
            continue;
        bool has_digit = strpbrk(text, "0123456789");
        if (has_digit && (may_be_dates || !cells_is_number(text)) && is_date_or_time(text))
            e->times++;
        else if (has_digit && cells_could_be_number(text))
            e->has_number = true;
        else
            e->words++;
    }
}

static dinn_status list_labels(kind_evidence *e, arena *memory, const table *t, size_t column) {
    for (size_t row = 0, number;
         row < t->rows && (e->rows + row < COUNTED_ROWS || !e->labels.excess.line); row++) {
        TRY(categories_number(&number, &e->labels, memory, t, row, column));
        if (e->rows + row < COUNTED_ROWS)
            e->early_labels = e->labels.count;
    }
    return DINN_OK;
}

dinn_status kind_add(kind_evidence *e, arena *memory, const table *t, size_t column,
                     const data_settings *settings) {
    if (is_called_an_identifier(e->name))
        look_for_fractions(e, t, column);
    follow_count(e, t, column);
    count_texts(e, t, column, settings);
    if (e->is_categorical || !e->has_number)
        TRY(list_labels(e, memory, t, column));
    e->rows += t->rows;
    return DINN_OK;
}

static column_kind kind_of_words(const kind_evidence *e) {
    size_t rows = size_min(e->rows, COUNTED_ROWS), labels = e->labels.count;
    // As a feature, a column with many gaps would cost their rows.
    if (10 * e->words < 9 * e->rows || labels == 1)
        return HOLDS_REMARKS;
    if (10 * e->early_labels > 9 * rows && rows > 2)
        return HOLDS_IDENTIFIERS;
    return labels <= MOST_GUESSED_LABELS && 2 * labels <= rows ? HOLDS_LABELS : HOLDS_NUMBERS;
}

column_kind kind_of(const kind_evidence *e) {
    if ((is_called_an_identifier(e->name) && !e->has_fraction) || (!e->miscounts && e->rows > 2))
        return HOLDS_IDENTIFIERS;
    if (e->has_number || (e->times && e->words))
        return HOLDS_NUMBERS;
    if (e->words)
        return kind_of_words(e);
    return e->empty == e->rows ? HOLDS_NOTHING : e->times ? HOLDS_TIMES : HOLDS_NUMBERS;
}
