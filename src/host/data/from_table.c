#include "data/from_table.h"

#include <limits.h>
#include <string.h>

#include "data/categories.h"
#include "data/conversion.h"

static dinn_status read_value(span *value, conversion *c, size_t row, size_t index) {
    column_source source = c->plan.sources[index];
    span lower, upper;
    if (source.label) {
        char spelling[DECIMAL_TEXT_SIZE];
        *value = span_point(
            strcmp(categories_label(spelling, &c->t, row, source.lower), source.label) == 0);
        return DINN_OK;
    }
    TRY(cells_number(&lower, &c->cells, row, source.lower));
    *value = lower;
    if (source.lower == source.upper)
        return isnan(lower.lower) ? DINN_OK : uncertainty_of(value, c, index, row, lower);
    TRY(cells_number(&upper, &c->cells, row, source.upper));
    if (lower.lower > upper.lower || lower.upper > upper.upper)
        return BAD_CELL(&c->t, row, source.lower,
                        "in data row %zu, the lower end %s is above the upper end %s; if these "
                        "columns are no interval, set data.interval_columns to false",
                        row + 1, table_cell(&c->t, row, source.lower),
                        table_cell(&c->t, row, source.upper));
    bool missing = isnan(lower.lower) || isnan(upper.upper);
    *value = missing ? MISSING_SPAN : (span){lower.lower, upper.upper};
    return DINN_OK;
}

// Rows that are only predicted take a feature's whole range in place of a reading that is missing.
static dinn_status read_within_limits(span *value, conversion *c, size_t row, size_t index,
                                      bool assumes) {
    source_state *state = &c->states[index];
    TRY(read_value(value, c, row, index));
    if (value->upper < state->limits.lower || value->lower > state->limits.upper) {
        state->beyond++;
        *value = MISSING_SPAN;
    }
    if (!isnan(value->lower)) {
        *value = span_meet(*value, state->limits);
    } else if (assumes && isfinite(span_magnitude(state->limits))) {
        state->assumed++;
        *value = state->limits;
        if (!c->data->assumed)
            TAKE(&c->data->memory, c->data->assumed, c->data->rows);
        if (!c->data->assumed[row])
            c->data->assumed[row] = c->data->features.names[index];
    }
    return DINN_OK;
}

// A column's categories stand side by side. A row that is in none of them cannot be used.
static void mark_unknown_categories(span *row, const column_plan *plan) {
    for (size_t first = 0, end; first < plan->features; first = end) {
        double found = 0;
        for (end = first;
             end < plan->features && plan->sources[end].lower == plan->sources[first].lower; end++)
            found += row[end].lower;
        if (plan->sources[first].label && found == 0)
            row[first] = MISSING_SPAN;
    }
}

static dinn_status start_columns(column_set *set, conversion *c, size_t first, size_t count) {
    dinn_data *data = c->data;
    set->count = count;
    TAKE(&data->memory, set->names, count);
    TAKE(&data->memory, set->lacks, count);
    TAKE(&data->memory, set->values, data->rows * count);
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

static dinn_status read_weeks(conversion *c) {
    dinn_data *data = c->data;
    date_order tie_break = data->date_order;
    TRY(cells_dates(c->dates, &data->date_order, &c->cells, c->plan.date));
    if (tie_break != DATES_UNKNOWN && tie_break != data->date_order)
        TRY(DATA_NOTE(data, "  dates read %s, the only order that fits them",
                      date_order_names[data->date_order]));
    long first = LONG_MAX;
    for (size_t row = 0; row < data->rows; row++) {
        if (c->dates[row].month && date_week(c->dates[row]) < first)
            first = date_week(c->dates[row]);
    }
    TAKE(&data->memory, data->week, data->rows);
    for (size_t row = 0; row < data->rows; row++)
        data->week[row] = c->dates[row].month ? (double)(date_week(c->dates[row]) - first) : NAN;
    return DINN_OK;
}

static dinn_status convert(conversion *c, const data_request *request) {
    dinn_data *data = c->data;
    name_list wanted;
    TRY(headings_wanted(&wanted, &c->scratch, request));
    TRY(table_read(&c->t, &c->scratch, data->path, c->settings, wanted));
    TRY(columns_plan(&c->plan, &c->scratch, &c->t, request, wanted));
    TRY(cells_open(&c->cells, &c->scratch, &c->t, c->settings));
    TRY(uncertainty_prepare(c));
    TRY(note_layout(c, request->for_training));
    data->rows = c->t.rows;

    size_t features = c->plan.features, targets = c->plan.targets;
    data->paired_targets = true;
    for (size_t i = features; i < features + targets; i++)
        data->paired_targets =
            data->paired_targets && c->plan.sources[i].lower != c->plan.sources[i].upper;
    TAKE(&c->scratch, c->dates, data->rows);
    TRY(start_columns(&data->features, c, 0, features));
    TRY(start_columns(&data->targets, c, features, targets));
    if (c->plan.date != NO_COLUMN)
        TRY(read_weeks(c));
    if (c->plan.group != NO_COLUMN) {
        TAKE(&data->memory, data->group, data->rows);
        TRY(categories_number(data->group, &c->t, c->plan.group));
    }
    for (size_t row = 0; row < data->rows; row++) {
        for (size_t i = 0; i < features; i++)
            TRY(read_within_limits(&data->features.values[row * features + i], c, row, i,
                                   !request->with_targets));
        mark_unknown_categories(data->features.values + row * features, &c->plan);
        for (size_t i = 0; i < targets; i++)
            TRY(read_within_limits(&data->targets.values[row * targets + i], c, row, features + i,
                                   false));
    }
    TRY(cells_check_marks(&c->cells));
    return note_values(c, request->for_training);
}

dinn_status data_from_table(dinn_data *data, const data_request *request) {
    conversion c = {.data = data, .settings = request->settings};
    dinn_status status = convert(&c, request);
    arena_free(&c.scratch);
    return status;
}
