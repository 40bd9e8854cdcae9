#include "data/cells.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "interval/decimal.h"

static const char *const missing_words[] = {"", "NA", "N/A", "#N/A", "NaN", "null", "?"};

dinn_status cells_open(cell_reader *cells, arena *memory, const table *t,
                       const data_settings *settings) {
    *cells = (cell_reader){.t = t, .settings = settings};
    TAKE(memory, cells->columns, t->columns);
    TAKE(memory, cells->extremes, t->columns);
    for (size_t c = 0; c < t->columns; c++)
        cells->extremes[c][0] = cells->extremes[c][1] = (column_extreme){INFINITY, INFINITY};
    TAKE(memory, cells->sentinels, settings->missing.count);
    for (size_t i = 0; i < settings->missing.count; i++) {
        if (!decimal_read(&cells->sentinels[i], settings->missing.items[i].text))
            cells->sentinels[i] = MISSING_SPAN;
    }
    return DINN_OK;
}

bool cells_is_number(const char *text) {
    span ignored;
    return decimal_read(&ignored, text);
}

bool cells_could_be_number(const char *text) {
    text = strchr(text, '$') ? strchr(text, '$') : text;
    while (*text && !isalnum((unsigned char)*text))
        text++;
    return isdigit((unsigned char)*text);
}

bool cells_is_missing_word(const data_settings *settings, const char *text) {
    for (size_t i = 0; (*text < '0' || *text > '9') && i < COUNT_OF(missing_words); i++) {
        if ((*text | 32) == (*missing_words[i] | 32) && strcasecmp(text, missing_words[i]) == 0)
            return true;
    }
    return name_list_has(settings->missing, text);
}

bool cells_is_missing_label(const table *t, const data_settings *settings, const char *text) {
    return t->arrays ? !*text || name_list_has(settings->missing, text)
                     : cells_is_missing_word(settings, text);
}

static bool could_be_thousands(const char *text, const char *mark) {
    text += *text == '-' || *text == '+';
    return mark > text && mark - text <= 3 && *text != '0' && strspn(mark + 1, "0123456789") == 3 &&
           mark[4] == '\0';
}

static dinn_status note_mark(cell_reader *cells, size_t row, size_t column, const char *text,
                             const char *mark) {
    mark_evidence *evidence = &cells->columns[column];
    if (*mark == cells->mark && evidence->certain)
        return DINN_OK;
    if (*mark != '.' && *mark != ',') {
        evidence->hundreds = evidence->hundreds || strlen(text + (*text == '-')) == 3;
        return DINN_OK;
    }
    const table *t = cells->t;
    if (cells->settings->decimal && *mark != cells->settings->decimal)
        return BAD_CELL(t, row, column, "'%s' does not use the decimal mark in data.decimal", text);
    if (!cells->mark) {
        cells->mark = *mark;
        cells->first_marked = table_note(t, row, column);
    } else if (*mark != cells->mark) {
        return BAD_CELL(t, row, column,
                        "'%s' and '%s' on line %zu have different decimal marks; save the table "
                        "with one mark and no thousands separators",
                        text, cells->first_marked.text, cells->first_marked.line);
    }
    if (!evidence->marked.line)
        evidence->marked = table_note(t, row, column);
    evidence->certain = evidence->certain || !could_be_thousands(text, mark);
    return DINN_OK;
}

static void note_extreme(column_extreme *e, double x) {
    if (x > e->second)
        return;
    if (x < e->first)
        *e = (column_extreme){x, e->first, 1};
    else if (x == e->first)
        e->count++;
    else if (x < e->second)
        e->second = x;
}

// A round number or a run of nines, at one end. It is further from the rest than they spread, or is
// the only one below zero.
double cells_sentinel(const cell_reader *cells, size_t column) {
    const column_extreme *ends = cells->extremes[column];
    for (size_t i = 0; i < 2; i++) {
        column_extreme e = ends[i];
        double size = fabs(e.first), spread = -ends[1 - i].first - e.second;
        double power = pow(10, floor(log10(size)));
        bool nines = floor(size) + 1 == 10 * power, round = fmod(size, power) == 0 && e.count > 1;
        bool apart = e.second - e.first > (nines ? 1 : 3) * spread ||
                     (i == 0 && e.first < 0 && e.second >= 0);
        if (size >= 99 && (nines || (round && i == 0)) && spread > 0 && apart)
            return i ? -e.first : e.first;
    }
    return NAN;
}

dinn_status cells_number(span *value, cell_reader *cells, size_t row, size_t column) {
    const char *text = nullptr, *mark = nullptr;
    if (table_has_numbers(cells->t, column)) {
        TRY(table_array_number(value, cells->t, row, column));
    } else if (!decimal_scan(value, &mark, text = table_cell(cells->t, row, column))) {
        *value = MISSING_SPAN;
        if (cells_is_missing_word(cells->settings, text))
            return DINN_OK;
        return BAD_CELL(cells->t, row, column,
                        "'%.60s' is not a number; if it marks a missing value list it in "
                        "data.missing, if the column holds labels name it with --categorical, "
                        "and if it is not wanted use --ignore or data.features",
                        text);
    }
    for (size_t i = 0; i < cells->settings->missing.count; i++) {
        if (cells_is(*value, cells->sentinels[i]))
            *value = MISSING_SPAN;
    }
    if (isnan(value->lower))
        return DINN_OK;
    note_extreme(&cells->extremes[column][0], value->lower);
    note_extreme(&cells->extremes[column][1], -value->upper);
    return text ? note_mark(cells, row, column, text, mark) : DINN_OK;
}

// Most numbers are no extreme of their column, and so neither infinite nor missing.
dinn_status cells_column(span *values, size_t stride, cell_reader *cells, row_range rows,
                         size_t column) {
    const dinn_column *from = &cells->t->arrays[column];
    const column_extreme *ends = cells->extremes[column];
    bool is_plain = !from->uppers && cells->settings->missing.count == 0;
    size_t step = from->stride ? from->stride : 1;
    for (size_t row = rows.first; row < rows.first + rows.count; row++, values += stride) {
        double x = from->numbers[row * step];
        if (is_plain && x > ends[0].second && -x > ends[1].second)
            *values = span_point(x);
        else
            TRY(cells_number(values, cells, row, column));
    }
    return DINN_OK;
}

// A point is a decimal mark unless semicolons show that the file comes from where it need not be.
// With tabs that may be so, and 950 among 1.200 and 1.000 is doubt enough.
dinn_status cells_check_marks(const cell_reader *cells) {
    const table *t = cells->t;
    bool doubtful = cells->mark == ',' || (cells->mark == '.' && t->separator == ';');
    bool certain_somewhere = false;
    for (size_t c = 0; c < t->columns; c++)
        certain_somewhere = certain_somewhere || cells->columns[c].certain;
    for (size_t c = 0; !cells->settings->decimal && c < t->columns; c++) {
        mark_evidence e = cells->columns[c];
        bool suspect = doubtful ? e.hundreds || !certain_somewhere
                                : t->separator == '\t' && e.hundreds && !certain_somewhere;
        if (e.marked.line && !e.certain && suspect)
            return BAD_NOTED_CELL(
                t, e.marked,
                "'%s' could be a fraction or thousands; set data.decimal to %s if it is a "
                "fraction, or save the table without thousands separators",
                e.marked.text, cells->mark == ',' ? "comma" : "point");
    }
    return DINN_OK;
}
