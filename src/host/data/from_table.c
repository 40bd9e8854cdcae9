#include "data/from_table.h"

#include <string.h>

#include "base/util.h"
#include "data/conversion.h"

static dinn_status read_value(span *value, conversion *c, size_t row, size_t index) {
    column_source source = c->plan.sources[index];
    if (source.label) {
        char spelling[DECIMAL_TEXT_SIZE];
        bool member =
            strcmp(categories_label(spelling, &c->t, row, source.lower), source.label) == 0;
        *value = span_point(member);
        c->states[index].members += member;
        return DINN_OK;
    }
    TRY(cells_number(value, &c->cells, row, source.lower));
    if (source.lower == source.upper)
        return c->states[index].constant || isnan(value->lower)
                   ? DINN_OK
                   : uncertainty_of(value, c, index, row, *value);
    span lower = *value, upper;
    TRY(cells_number(&upper, &c->cells, row, source.upper));
    if (lower.lower > upper.lower || lower.upper > upper.upper)
        return BAD_CELL(&c->t, row, source.lower,
                        "in data row %zu, the lower end %s is above the upper end %s; if these "
                        "columns are no interval, set data.interval_columns to false",
                        c->t.earlier_rows + row + 1, table_cell(&c->t, row, source.lower),
                        table_cell(&c->t, row, source.upper));
    bool missing = isnan(lower.lower) || isnan(upper.upper);
    *value = missing ? MISSING_SPAN : (span){lower.lower, upper.upper};
    return DINN_OK;
}

// With `assumed`, a feature takes its whole range in place of a reading that is missing.
static void apply_limits(span *value, source_state *state, size_t index, double *assumed) {
    if (value->upper < state->limits.lower || value->lower > state->limits.upper) {
        state->beyond++;
        *value = MISSING_SPAN;
    }
    if (!isnan(value->lower)) {
        *value = span_meet(*value, state->limits);
    } else if (assumed && isfinite(span_magnitude(state->limits))) {
        state->assumed++;
        *value = state->limits;
        *assumed = isnan(*assumed) ? (double)index : *assumed;
    }
}

// A column's categories stand side by side. A row that is in none of them cannot be used.
static void mark_unknown_categories(span *row, const column_source *sources, size_t count) {
    for (size_t first = 0, end; first < count; first = end) {
        double found = 0;
        for (end = first; end < count && sources[end].lower == sources[first].lower; end++)
            found += row[end].lower;
        if (sources[first].label && found == 0)
            row[first] = MISSING_SPAN;
    }
}

static dinn_status start_columns(column_set *set, conversion *c, size_t first, size_t count) {
    dinn_data *data = c->data;
    set->count = count;
    TAKE(&data->memory, set->names, count);
    TAKE(&data->memory, set->lacks, count);
    for (size_t i = 0; i < count; i++) {
        column_source source = c->plan.sources[first + i];
        KEEP(set->names[i], arena_print(&data->memory, "%s", source.name));
        set->lacks[i] = set->names[i];
        if (source.label)
            KEEP(set->lacks[i], arena_print(&data->memory, "known category of %s",
                                            c->plan.headings[source.lower].name));
    }
    return DINN_OK;
}

dinn_status conversion_begin(conversion *c) {
    dinn_data *data = c->data;
    TRY(columns_plan(&c->plan, &c->scratch, &c->found));
    TRY(cells_open(&c->cells, &c->scratch, &c->t, c->settings));
    TRY(uncertainty_prepare(c));
    c->undated = 0;
    data->date_order = c->settings->date_order;
    TRY(dates_settle(&data->date_order, &c->found.dates, &c->t));

    data->knows_monday = c->plan.date != NO_COLUMN;
    data->monday = date_monday(c->found.dates.earliest[data->date_order]);

    size_t features = c->plan.features, targets = c->plan.targets;
    data->paired_targets = true;
    for (size_t i = features; i < features + targets; i++)
        data->paired_targets = data->paired_targets && c->plan.sources[i].has_ends;
    data->has_classes = targets > 1;
    for (const column_source *s = c->plan.sources + features;
         s < c->plan.sources + features + targets; s++)
        data->has_classes =
            data->has_classes && s->label && s->lower == c->plan.sources[features].lower;
    TRY(start_columns(&data->features, c, 0, features));
    TRY(start_columns(&data->targets, c, features, targets));
    // Only rows that are to be predicted assume ranges.
    bool assumes = !c->in->request->with_targets && c->settings->limit_count > 0;
    data->store.bytes[PART_GROUPS] = c->plan.group != NO_COLUMN ? sizeof(double) : 0;
    data->store.bytes[PART_WEEKS] = c->plan.date != NO_COLUMN ? sizeof(double) : 0;
    data->store.bytes[PART_ASSUMED] = assumes ? sizeof(double) : 0;
    bool timed =
        c->settings->window.length && (c->plan.date != NO_COLUMN || c->plan.time != NO_COLUMN);
    data->store.bytes[PART_TIMES] = timed ? sizeof(double) : 0;
    return intake_begin(c->in);
}

// A number as it is; otherwise in seconds, from the date and any time of day beside it. NaN if
// unknown.
static dinn_status read_time(double *time, conversion *c, size_t row) {
    size_t column = c->plan.time == NO_COLUMN ? c->plan.date : c->plan.time;
    const char *text = table_cell(&c->t, row, column);
    date when = c->when;
    span number;
    // 10.03.04 is a day in a column of dates, and a time in the one beside it.
    bool is_bare_date =
        (column == c->plan.date || c->plan.date == NO_COLUMN) && !strpbrk(text, " T");
    *time = NAN;
    if (column != c->plan.date && decimal_read(&number, text))
        *time = number.lower;
    else if (cells_is_missing_word(c->settings, text))
        return DINN_OK;
    else if (c->plan.date != NO_COLUMN ? column == c->plan.date || strpbrk(text, ":.")
                                       : date_read(&when, text, c->data->date_order))
        *time = when.month
                    ? SECONDS_IN_A_DAY * (double)when.day + (is_bare_date ? 0 : date_seconds(text))
                    : NAN;
    else
        return BAD_CELL(&c->t, row, column,
                        "'%.60s' is no number, no date such as 2004-03-31 18:00, and no time of "
                        "day beside a column in data.date",
                        text);
    return DINN_OK;
}

static dinn_status read_labels(examples to, size_t at, conversion *c, size_t row) {
    if (to.weeks) {
        date_order order = c->data->date_order;
        c->when = dates_read(&c->t, row, c->plan.date, order, c->settings);
        to.weeks[at] =
            c->when.month ? (double)(date_week(c->when) - date_week(c->found.dates.earliest[order]))
                          : NAN;
    }
    c->undated += c->when.month == 0;
    if (to.times)
        TRY(read_time(&to.times[at], c, row));
    if (to.groups) {
        size_t number;
        TRY(categories_number(&number, &c->groups, &c->scratch, &c->t, row, c->plan.group));
        to.groups[at] = (double)number;
    }
    return DINN_OK;
}

// Constant uncertainty is added a column at a time, to spare the changes of rounding mode.
static void finish_column(conversion *c, size_t index, span *values, size_t count, size_t stride,
                          double *assumed) {
    source_state *state = &c->states[index];
    const deviation *d = state->constant;
    if (d && (d->relative != 0 || d->offset != 0))
        span_loosen_all(values, count, stride, d->relative, d->offset);
    for (size_t at = 0; state->is_limited && at < count; at++)
        apply_limits(&values[at * stride], state, index, assumed ? &assumed[at] : nullptr);
}

// Whether it is a column in memory whose readings need nothing of their rows.
static bool stands_alone(const conversion *c, size_t index) {
    column_source source = c->plan.sources[index];
    return table_has_numbers(&c->t, source.lower) && !source.label &&
           source.lower == source.upper && c->states[index].constant;
}

dinn_status conversion_rows(conversion *c, size_t first, size_t count) {
    examples to = c->in->page;
    size_t features = c->plan.features, targets = c->plan.targets;
    bool has_categories = false, by_columns = true;
    for (size_t i = 0; i < features + targets; i++)
        by_columns = by_columns && stands_alone(c, i);
    for (size_t i = 0; by_columns && i < features + targets; i++)
        TRY(cells_column(i < features ? to.features + i : to.targets + i - features,
                         i < features ? features : targets, &c->cells, (row_range){first, count},
                         c->plan.sources[i].lower));
    for (size_t at = 0, row = first; at < count; at++, row++) {
        if (to.assumed)
            to.assumed[at] = NAN;
        TRY(read_labels(to, at, c, row));
        for (size_t i = 0; !by_columns && i < features + targets; i++)
            TRY(read_value(i < features ? &to.features[at * features + i]
                                        : &to.targets[at * targets + i - features],
                           c, row, i));
    }
    for (size_t i = 0; i < features; i++) {
        finish_column(c, i, to.features + i, count, features, to.assumed);
        has_categories = has_categories || c->plan.sources[i].label;
    }
    for (size_t i = 0; i < targets; i++)
        finish_column(c, features + i, to.targets + i, count, targets, nullptr);
    for (size_t at = 0; has_categories && at < count; at++)
        mark_unknown_categories(to.features + at * features, c->plan.sources, features);
    for (size_t at = 0; c->data->has_classes && at < count; at++)
        mark_unknown_categories(to.targets + at * targets, c->plan.sources + features, targets);
    return DINN_OK;
}

// Stops early, with `overtaken`, if a page changes the survey's conclusions or fails while they are
// in doubt.
static dinn_status convert_pages(bool *overtaken, conversion *c) {
    uint64_t conclusions = survey_conclusions(&c->found);
    dinn_status status = conversion_begin(c);
    for (;;) {
        for (size_t first = 0, count; status == DINN_OK && first < c->t.rows; first += count) {
            count = size_min(c->in->page.rows, c->t.rows - first);
            status = conversion_rows(c, first, count);
            if (status == DINN_OK)
                status = intake_add(c->in, count);
        }
        *overtaken = status == DINN_BAD_INPUT && survey_is_doubtful(&c->found);
        if (status != DINN_OK || c->t.is_last)
            return *overtaken ? DINN_OK : status;
        TRY(table_next_page(&c->t));
        TRY(survey_add(&c->found));
        if ((*overtaken = survey_conclusions(&c->found) != conclusions))
            return DINN_OK;
    }
}

// The first page nearly always tells what the whole survey would, and then one pass is enough.
static dinn_status convert(conversion *c) {
    name_list wanted;
    bool overtaken;
    TRY(headings_wanted(&wanted, &c->scratch, c->in->request));
    const dinn_table *arrays = c->in->request->arrays;
    TRY(arrays ? table_open_arrays(&c->t, &c->scratch, c->data->path, arrays)
               : table_open(&c->t, &c->scratch, c->data->path, c->settings, wanted));
    TRY(survey_open(&c->found, &c->scratch, &c->t, c->in->request, wanted));
    TRY(convert_pages(&overtaken, c));
    if (overtaken) {
        while (!c->t.is_last) {
            TRY(table_next_page(&c->t));
            TRY(survey_add(&c->found));
        }
        TRY(table_rewind(&c->t));
        TRY(convert_pages(&overtaken, c));
    }
    TRY(cells_check_marks(&c->cells));
    return note_table(c);
}

dinn_status data_from_table(intake *in) {
    conversion c = {in, in->data, in->request->settings};
    dinn_status status = convert(&c);
    arena_free(&c.scratch);
    return status;
}
