#include "data/kinds.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"
#include "data/categories.h"

enum { COUNTED_ROWS = 2000, MOST_GUESSED_LABELS = 32 };

// The ID of a pipe is its inner diameter.
static bool is_called_an_identifier(const table *t, size_t column, const char *name) {
    for (size_t row = 0; row < size_min(t->rows, COUNTED_ROWS); row++) {
        const char *text = table_cell(t, row, column);
        span x;
        if (decimal_read(&x, text) && x.lower != floor(x.lower))
            return false;
    }
    size_t length = strlen(name);
    const char *end = name + length - size_min(length, 3);
    return strcasecmp(name, "id") == 0 || strcasecmp(end, "_id") == 0 ||
           strcasecmp(end, " id") == 0 || strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0;
}

// These names may also be measurements: "no" is a gas.
static bool numbers_the_rows(const table *t, size_t column, const char *name) {
    static const char *const names[] = {"#",     "no",     "no.",    "nr",     "n",     "row",
                                        "index", "number", "record", "sample", "serial"};
    bool listed = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        listed = listed || strcasecmp(name, names[i]) == 0;
    for (size_t row = 0; listed && row < t->rows; row++) {
        const char *text = table_cell(t, row, column);
        listed =
            *text && !text[strspn(text, "0123456789")] &&
            (row == 0 || strtod(text, NULL) == 1 + strtod(table_cell(t, row - 1, column), NULL));
    }
    return listed && t->rows > 2;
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

static dinn_status kind_of_words(column_kind *kind, arena *memory, table t, size_t column) {
    double *numbers, labels = 0;
    t.rows = size_min(t.rows, COUNTED_ROWS);
    TAKE(memory, numbers, t.rows);
    TRY(categories_number(numbers, &t, column));
    for (size_t row = 0; row < t.rows; row++)
        labels = fmax(labels, numbers[row] + 1);
    if (labels > 0.9 * (double)t.rows && t.rows > 2)
        *kind = HOLDS_IDENTIFIERS;
    else if (labels == 1)
        *kind = HOLDS_REMARKS;
    else if (labels <= MOST_GUESSED_LABELS && 2 * labels <= (double)t.rows)
        *kind = HOLDS_LABELS;
    return DINN_OK;
}

dinn_status kind_of_column(column_kind *kind, arena *memory, const table *t, size_t column,
                           const char *name, const data_settings *settings) {
    *kind = is_called_an_identifier(t, column, name) || numbers_the_rows(t, column, name)
                ? HOLDS_IDENTIFIERS
                : HOLDS_NUMBERS;
    size_t empty = 0, times = 0, words = 0;
    for (size_t row = 0; row < t->rows && *kind == HOLDS_NUMBERS; row++) {
        const char *text = table_cell(t, row, column);
        empty += !*text;
        if (cells_is_missing_word(settings, text))
            continue;
        if (cells_is_number(text) && !(strcasestr(name, "date") && is_date_or_time(text)))
            return DINN_OK;
        if (is_date_or_time(text))
            times++;
        else if (cells_could_be_number(text))
            return DINN_OK;
        else
            words++;
    }
    if (*kind != HOLDS_NUMBERS || (times && words))
        return DINN_OK;
    *kind = empty == t->rows ? HOLDS_NOTHING : times ? HOLDS_TIMES : HOLDS_NUMBERS;
    // As a feature, a column with many gaps would cost their rows.
    if (words && 10 * words < 9 * t->rows) {
        *kind = HOLDS_REMARKS;
        return DINN_OK;
    }
    return words ? kind_of_words(kind, memory, *t, column) : DINN_OK;
}
