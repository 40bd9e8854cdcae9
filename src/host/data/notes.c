// The summary of a table: all that was guessed, left out or changed.
#include <string.h>

#include "data/conversion.h"

enum { LISTED_SIZE = 300 };

// Adds to a list with commas, until it is long.
static dinn_status add_item(const char **list, const conversion *c, const char *item) {
    size_t length = strlen(*list);
    if (length < LISTED_SIZE)
        KEEP(*list, arena_print(&c->data->memory, "%s%s%.100s", *list, length ? ", " : "", item));
    if (length < LISTED_SIZE && strlen(*list) >= LISTED_SIZE)
        KEEP(*list, arena_print(&c->data->memory, "%s, ...", *list));
    return DINN_OK;
}

static bool is_used(const conversion *c, size_t column) {
    bool used = column == c->plan.date || column == c->plan.group || column == c->plan.time;
    for (size_t i = 0; i < c->plan.features + c->plan.targets; i++)
        used = used || column == c->plan.sources[i].lower || column == c->plan.sources[i].upper;
    for (size_t r = 0; r < c->settings->rule_count; r++)
        used = used || column == c->plan.rules[r].radius || column == c->plan.rules[r].where;
    return used;
}

static bool is_empty(const kind_evidence *e) { return e->empty == e->rows; }

static dinn_status note_unused(const conversion *c) {
    static const char *const reasons[] = {[HOLDS_NUMBERS] = "",
                                          [HOLDS_LABELS] = "",
                                          [HOLDS_NOTHING] = ", as they are empty",
                                          [HOLDS_TIMES] = ", as they hold dates or times",
                                          [HOLDS_IDENTIFIERS] = ", as they identify rows",
                                          [HOLDS_REMARKS] =
                                              ", as their words have gaps or never change"};
    for (column_kind kind = 0; kind < COUNT_OF(reasons); kind++) {
        const char *list = "";
        for (size_t column = 0; column < c->t.columns; column++) {
            const char *name = c->plan.headings[column].name;
            if (c->plan.kinds[column] != kind || is_used(c, column) ||
                (!*name && is_empty(&c->found.columns[column])))
                continue;
            if (!*name)
                KEEP(name,
                     arena_print(&c->data->memory, "number %zu, which has no name", column + 1));
            TRY(add_item(&list, c, name));
        }
        if (*list)
            TRY(DATA_NOTE(c->data, "  columns not used%s: %s", reasons[kind], list));
    }
    return DINN_OK;
}

static dinn_status note_pairs(const conversion *c) {
    const char *list = "", *item;
    for (const column_source *s = c->plan.sources;
         s < c->plan.sources + c->plan.features + c->plan.targets; s++) {
        if (s->lower == s->upper)
            continue;
        KEEP(item, arena_print(&c->data->memory, "%s (%s to %s)", s->name,
                               c->plan.headings[s->lower].name, c->plan.headings[s->upper].name));
        TRY(add_item(&list, c, item));
    }
    return *list ? DATA_NOTE(c->data, "  read as intervals: %s", list) : DINN_OK;
}

static dinn_status note_layout(const conversion *c) {
    const table *t = &c->t;
    TRY(DATA_NOTE(c->data, "%s: %zu rows", c->data->path, c->in->rows));
    if (t->has_title)
        TRY(DATA_NOTE(c->data, "  skipped the title above line %zu", t->header_line));
    for (size_t i = 0; i < MOST_UNIT_ROWS && t->units_lines[i]; i++)
        TRY(DATA_NOTE(c->data, "  skipped line %zu, which seems to hold units", t->units_lines[i]));
    if (!t->has_header)
        TRY(DATA_NOTE(c->data, "  no header, so the columns are column_1 to column_%zu",
                      t->columns));
    if (t->empty_rows)
        TRY(DATA_NOTE(c->data, "  skipped %zu empty rows", t->empty_rows));
    return note_pairs(c);
}

static dinn_status note_uncertainty(const conversion *c) {
    size_t exact = 0;
    bool dated = false;
    for (size_t i = 0; i < c->plan.features + c->plan.targets; i++) {
        column_source source = c->plan.sources[i];
        bool ruled = false, reading = !source.has_ends && !source.label;
        for (size_t r = 0; r < c->settings->rule_count; r++) {
            bool applies = c->states[i].applies[r];
            if (applies && !reading && c->settings->rules[r].columns.count)
                TRY(DATA_NOTE(c->data,
                              "  the tolerance of %s is not used, as its columns give its ends",
                              source.name));
            ruled = ruled || applies;
            dated = dated || (applies && reading && c->settings->rules[r].dated);
        }
        exact += i < c->plan.features && reading && !ruled;
    }
    for (size_t r = 0; r < c->settings->rule_count; r++) {
        const uncertainty_rule *rule = &c->settings->rules[r];
        if (rule->where.column.text && !c->matches[r])
            TRY(DATA_NOTE(c->data, "  %s: this decides no row's tolerance",
                          rule->where.column.place));
    }
    if (dated && c->undated)
        TRY(DATA_NOTE(c->data, "  %zu rows have no date, and take the widest rule that could apply",
                      c->undated));
    if (exact)
        TRY(DATA_NOTE(c->data, "  features with no uncertainty, taken as exact: %zu", exact));
    return DINN_OK;
}

static dinn_status note_limits(const conversion *c) {
    for (size_t i = 0; i < c->plan.features + c->plan.targets; i++) {
        const source_state *s = &c->states[i];
        const char *name = c->plan.sources[i].name;
        if (s->beyond)
            TRY(DATA_NOTE(c->data,
                          "  %zu values of %s lie outside its limits, and count as missing",
                          s->beyond, name));
        if (s->assumed)
            TRY(DATA_NOTE(c->data, "  %zu rows with no %s take its whole range, %g to %g",
                          s->assumed, name, s->limits.lower, s->limits.upper));
    }
    return DINN_OK;
}

// Labels are compared as they are spelt, so a rare one may be another's misspelling.
static dinn_status note_categories(const conversion *c) {
    const column_set *features = &c->data->features;
    for (size_t first = 0, end; first < features->count; first = end) {
        size_t column = c->plan.sources[first].lower;
        const char *list = "", *item;
        for (end = first; end < features->count && c->plan.sources[end].lower == column; end++) {
            size_t rows = c->states[end].members;
            if (!rows)
                continue;
            KEEP(item,
                 arena_print(&c->data->memory, "'%.40s' (%zu)", c->plan.sources[end].label, rows));
            TRY(add_item(&list, c, item));
        }
        if (*list)
            TRY(DATA_NOTE(c->data, "  %zu categories of %s, as spelt: %s", end - first,
                          c->plan.headings[column].name, list));
    }
    return DINN_OK;
}

// One line for each number, with the columns that it stands apart in.
static dinn_status note_sentinels(const conversion *c) {
    for (size_t first = 0; first < c->t.columns; first++) {
        double value = cells_sentinel(&c->cells, first);
        const char *list = "";
        size_t column = 0;
        while (!isnan(value) && column < first && cells_sentinel(&c->cells, column) != value)
            column++;
        if (isnan(value) || column < first)
            continue;
        for (; column < c->t.columns; column++) {
            if (cells_sentinel(&c->cells, column) == value)
                TRY(add_item(&list, c, c->plan.headings[column].name));
        }
        TRY(DATA_NOTE(c->data,
                      "  %.15g stands far from the other values of %s; if it marks a missing one, "
                      "set data.missing=%.15g",
                      value, list, value));
    }
    return DINN_OK;
}

dinn_status note_table(const conversion *c) {
    bool for_training = c->in->request->for_training;
    date_order asked = c->settings->date_order;
    TRY(note_layout(c));
    if (for_training)
        TRY(note_unused(c));
    if (asked != DATES_UNKNOWN && asked != c->data->date_order)
        TRY(DATA_NOTE(c->data, "  dates read %s, the only order that fits them",
                      date_order_names[c->data->date_order]));
    if (for_training)
        TRY(note_categories(c));
    TRY(note_sentinels(c));
    TRY(note_limits(c));
    return note_uncertainty(c);
}
