// From a reading to its interval, by the recipe's rules.
#include "base/spelling.h"
#include "data/categories.h"
#include "data/conversion.h"

typedef enum { DOES_NOT_APPLY, MIGHT_APPLY, APPLIES } applicability;

// The last rule that names a reading decides, if it has no conditions.
static const deviation *constant_deviation(const conversion *c, size_t index) {
    static const deviation none;
    column_source source = c->plan.sources[index];
    size_t r = c->settings->rule_count;
    while (r > 0 && !c->states[index].applies[r - 1])
        r--;
    if (r == 0 || source.label || source.has_ends)
        return &none;
    const uncertainty_rule *rule = &c->settings->rules[r - 1];
    bool varies = rule->dated || rule->drifts || rule->where.column.text || rule->radius.text;
    return varies || rule->below.relative != rule->above.relative ||
                   rule->below.offset != rule->above.offset
               ? nullptr
               : &rule->below;
}

dinn_status uncertainty_prepare(conversion *c) {
    const data_settings *settings = c->settings;
    TAKE(&c->scratch, c->matches, settings->rule_count);
    TAKE(&c->scratch, c->states, c->plan.features + c->plan.targets);
    for (size_t i = 0; i < c->plan.features + c->plan.targets; i++) {
        source_state *state = &c->states[i];
        const char *name = c->plan.sources[i].name;
        TAKE(&c->scratch, state->applies, settings->rule_count);
        for (size_t r = 0; r < settings->rule_count; r++) {
            name_list columns = settings->rules[r].columns;
            state->applies[r] =
                !settings->rules[r].ends[0].text &&
                (columns.count ? name_list_has(columns, name) : i < c->plan.features);
        }
        state->constant = constant_deviation(c, i);
        state->limits = (span){-INFINITY, INFINITY};
        for (size_t l = 0; l < settings->limit_count; l++) {
            name_list columns = settings->limits[l].columns;
            if (columns.count ? name_list_has(columns, name)
                              : i < c->plan.features && !c->plan.sources[i].label)
                state->limits = span_meet(state->limits, settings->limits[l].range);
        }
        state->is_limited = state->limits.lower > -INFINITY || state->limits.upper < INFINITY;
        if (!span_is_valid(state->limits))
            return BAD_INPUT("data.limits: those of '%s' leave no value", name);
    }
    return DINN_OK;
}

static applicability on_date(const uncertainty_rule *rule, date when) {
    if (!rule->dated || when.month == 0)
        return rule->dated ? MIGHT_APPLY : APPLIES;
    bool inside = (rule->months >> when.month & 1) && rule->first_day <= when.day &&
                  when.day <= rule->last_day;
    return inside ? APPLIES : DOES_NOT_APPLY;
}

static bool is_beyond_limits(const conversion *c, size_t column, span x) {
    bool beyond = false;
    for (size_t i = 0; i < c->plan.features + c->plan.targets; i++)
        beyond = beyond || (c->plan.sources[i].lower == column &&
                            !span_is_valid(span_meet(x, c->states[i].limits)));
    return beyond;
}

// Numbers that differ only beyond float64 count as equal.
static dinn_status on_condition(applicability *result, conversion *c, const condition *where,
                                size_t row, size_t column) {
    char spelling[DECIMAL_TEXT_SIZE];
    unsigned outcome;
    *result = MIGHT_APPLY;
    if (where->label) {
        const char *label = categories_label(spelling, &c->t, row, column);
        if (cells_is_missing_label(&c->t, c->settings, label))
            return DINN_OK;
        outcome = names_alike(label, where->label) ? IF_EQUAL : IF_LESS;
    } else {
        span x;
        TRY(cells_number(&x, &c->cells, row, column));
        if (isnan(x.lower) || is_beyond_limits(c, column, x))
            return DINN_OK;
        double sum = x.lower + x.upper, other = where->number.lower + where->number.upper;
        outcome = cells_is(x, where->number) ? IF_EQUAL
                  : sum < other              ? IF_LESS
                  : sum > other              ? IF_GREATER
                                             : IF_EQUAL;
    }
    *result = where->outcomes & outcome ? APPLIES : DOES_NOT_APPLY;
    return DINN_OK;
}

static deviation grown(deviation d, deviation by, double times) {
    return (deviation){
        span_add(span_point(d.relative), span_mul(span_point(by.relative), span_point(times)))
            .upper,
        span_add(span_point(d.offset), span_mul(span_point(by.offset), span_point(times))).upper};
}

// A time of day is not read, so drift counts whole days at both ends.
static dinn_status widen(span *value, conversion *c, size_t r, size_t row, span reading) {
    const uncertainty_rule *rule = &c->settings->rules[r];
    deviation sides[] = {rule->below, rule->above};
    size_t column = c->plan.rules[r].radius;
    span radius = span_point(0);
    if (column != NO_COLUMN)
        TRY(cells_number(&radius, &c->cells, row, column));
    if (radius.lower < 0)
        return BAD_CELL(&c->t, row, column, "a radius cannot be negative");
    *value = MISSING_SPAN;
    if (isnan(radius.lower) || (rule->drifts && c->when.month == 0))
        return DINN_OK;
    for (size_t i = 0; i < 2 && (rule->drifts || column != NO_COLUMN); i++) {
        sides[i] = grown(sides[i], (deviation){0, radius.upper}, 1);
        if (rule->drifts)
            sides[i] =
                grown(sides[i], rule->daily_drift, fabs((double)(c->when.day - rule->since)) + 1);
    }
    *value = span_loosen(reading, sides[0].relative, sides[0].offset);
    if (sides[0].relative != sides[1].relative || sides[0].offset != sides[1].offset)
        value->upper = span_loosen(reading, sides[1].relative, sides[1].offset).upper;
    return DINN_OK;
}

// The last rule that applies decides. Any after it that might apply are taken too, as a hull.
dinn_status uncertainty_of(span *value, conversion *c, size_t source, size_t row, span reading) {
    applicability found = DOES_NOT_APPLY;
    *value = reading;
    for (size_t r = c->settings->rule_count; r-- > 0 && found != APPLIES;) {
        const uncertainty_rule *rule = &c->settings->rules[r];
        applicability conditional = APPLIES;
        found = c->states[source].applies[r] ? on_date(rule, c->when) : DOES_NOT_APPLY;
        if (found && rule->where.column.text)
            TRY(on_condition(&conditional, c, &rule->where, row, c->plan.rules[r].where));
        found = found < conditional ? found : conditional;
        if (found == DOES_NOT_APPLY)
            continue;
        c->matches[r] += found == APPLIES;
        span widened;
        TRY(widen(&widened, c, r, row, reading));
        *value = isnan(widened.lower) ? widened : span_hull(*value, widened);
        if (isnan(widened.lower))
            break;
    }
    return DINN_OK;
}
