// Uncertainty as datasheets give it, and physical limits.
#include <limits.h>
#include <string.h>

#include "base/spelling.h"
#include "interval/decimal.h"
#include "recipe/sections.h"

enum { EVERY_MONTH = 0x1ffe };

// With a point for its mark. A list in YAML would cut a number at a comma.
static bool read_decimal(span *value, arena *memory, const char *text, size_t length) {
    const char *number = arena_print(memory, "%.*s", (int)length, text);
    return number && !strchr(number, ',') && decimal_read(value, number) &&
           span_magnitude(*value) <= 1e300;
}

static span read_number(entry e, span fallback) {
    const char *text = entry_text(e, nullptr);
    span value = fallback;
    if (text && !read_decimal(&value, e.doc->memory, text, strlen(text)))
        entry_fail(e, "expected a number, not '%s'", text);
    return value;
}

// What one of a unit is: a share of the reading, or a multiple of the rule's key.
static const struct {
    const char *spelling, *key;
    bool of_reading;
    double per;
} units[] = {{"", nullptr, false, 1},
             {"%", nullptr, true, 100},
             {"% of reading", nullptr, true, 100},
             {"% rdg", nullptr, true, 100},
             {"ppm", nullptr, true, 1e6},
             {"% FS", "full_scale", false, 100},
             {"% of full scale", "full_scale", false, 100},
             {"digit", "resolution", false, 1},
             {"digits", "resolution", false, 1}};

// A + that follows an e and a digit belongs to an exponent.
static size_t number_length(const char *text) {
    size_t length = strspn(text, "0123456789.,");
    if (length && (text[length] == 'e' || text[length] == 'E')) {
        length += 1 + (text[length + 1] == '+' || text[length + 1] == '-');
        length += strspn(text + length, "0123456789");
    }
    return length;
}

static bool add_term(deviation *sum, entry e, entry rule, const char *text, size_t length) {
    size_t digits = number_length(text), u = 0;
    const char *unit = arena_print(e.doc->memory, "%.*s", (int)(length - digits), text + digits);
    span value;
    while (unit && u < COUNT_OF(units) && !names_alike(unit, units[u].spelling))
        u++;
    if (!unit || u == COUNT_OF(units) || !read_decimal(&value, e.doc->memory, text, digits))
        return false;
    if (units[u].key) {
        entry size = entry_key(rule, units[u].key);
        span factor = read_number(size, span_point(0));
        if (!(factor.lower > 0))
            entry_fail(size.node ? size : e, "'%s' needs a positive `%s` in its rule",
                       units[u].spelling, units[u].key);
        value = span_mul(value, factor);
    }
    double *part = units[u].of_reading ? &sum->relative : &sum->offset;
    *part = span_add(span_point(*part), span_div(value, span_point(units[u].per))).upper;
    return isfinite(*part);
}

// Terms with + between them, rounded up.
static deviation read_deviation(entry e, entry rule) {
    const char *text = entry_text(e, "0"), *at = text;
    deviation sum = {0};
    for (const char *const *sign = NAMES("±", "+/-", "+-"); *sign; sign++)
        at += strncmp(at, *sign, strlen(*sign)) == 0 ? strlen(*sign) : 0;
    for (bool more = true; more; more = *at++ == '+') {
        at += strspn(at, " ");
        size_t length = number_length(at);
        length += strcspn(at + length, "+");
        if (!add_term(&sum, e, rule, at, length)) {
            entry_fail(e, "expected a size such as 0.5, 1%% or 1%% + 0.1%% FS + 2 digits, not '%s'",
                       text);
            break;
        }
        at += length;
    }
    return sum;
}

static deviation divided(deviation d, double by) {
    return (deviation){span_div(span_point(d.relative), span_point(by)).upper,
                       span_div(span_point(d.offset), span_point(by)).upper};
}

static long read_day(entry e, long fallback) {
    const char *text = entry_text(e, nullptr);
    date d = {fallback, 0};
    if (text && !date_read(&d, text, DATES_UNKNOWN))
        entry_fail(e, "expected a date such as 2004-03-31, not '%s'", text);
    return d.day;
}

static void read_period(uncertainty_rule *rule, entry e) {
    entry months = entry_key(e, "months"), from = entry_key(e, "from"), to = entry_key(e, "to");
    rule->dated = months.node || from.node || to.node;
    rule->months = months.node ? 0 : EVERY_MONTH;
    for (size_t i = 0; i < entry_count(months); i++)
        rule->months |= 1U << entry_whole(entry_item(months, i), 1, 12, 1);
    rule->first_day = read_day(from, LONG_MIN);
    rule->last_day = read_day(to, LONG_MAX);
    if (rule->months == 0)
        entry_fail(months, "the list is empty");
    if (rule->first_day > rule->last_day)
        entry_fail(to, "this is before `from`");
}

// The shortest of each period, so that the drift is never too small.
static void read_drift(uncertainty_rule *rule, entry e) {
    static const double days[] = {1, 7, 28, 365};
    entry drift = entry_key(e, "drift"), per = entry_key(e, "per"), since = entry_key(e, "since");
    rule->drifts = drift.node;
    if (!drift.node != !per.node || !drift.node != !since.node)
        entry_fail(e, "`drift`, `per` and `since` go together");
    rule->daily_drift = divided(read_deviation(drift, e),
                                days[entry_choice(per, NAMES("day", "week", "month", "year"), 0)]);
    rule->since = read_day(since, 0);
}

static dinn_status read_condition(condition *where, entry e) {
    const char *text = entry_text(e, nullptr);
    if (!text)
        return DINN_OK;
    size_t name = strcspn(text, "<>=!"), sign = strspn(text + name, "<>=!");
    static const struct {
        const char *sign;
        unsigned outcomes;
    } signs[] = {{"<", IF_LESS},
                 {"<=", IF_LESS | IF_EQUAL},
                 {">", IF_GREATER},
                 {">=", IF_GREATER | IF_EQUAL},
                 {"=", IF_EQUAL},
                 {"==", IF_EQUAL},
                 {"!=", IF_LESS | IF_GREATER}};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strlen(signs[i].sign) == sign && strncmp(text + name, signs[i].sign, sign) == 0)
            where->outcomes = signs[i].outcomes;
    }
    const char *column, *value;
    KEEP(column, arena_print(e.doc->memory, "%.*s", (int)name, text));
    KEEP(where->column.text, tidied(e.doc->memory, column));
    KEEP(value, tidied(e.doc->memory, text + name + sign));
    where->column.place = entry_place(e);
    where->label =
        read_decimal(&where->number, e.doc->memory, value, strlen(value)) ? nullptr : value;
    bool orders = !(where->outcomes & IF_LESS) != !(where->outcomes & IF_GREATER);
    if (!where->outcomes || !*where->column.text || !*value ||
        (where->label &&
         (orders || strpbrk(value, "<>='\",") || strstr(value, " or ") || strstr(value, " and "))))
        entry_fail(e,
                   "expected one condition such as 'temperature > 40' or 'mode = fast', not '%s'",
                   text);
    return DINN_OK;
}

static void read_sides(uncertainty_rule *rule, entry e) {
    entry tolerance = entry_key(e, "tolerance"), beta = entry_key(e, "beta");
    entry below = entry_key(e, "below"), above = entry_key(e, "above");
    int ways = !!tolerance.node + !!beta.node + (below.node || above.node);
    if (ways > 1 || (ways == 0 && !rule->radius.text && !rule->drifts) ||
        !below.node != !above.node)
        entry_fail(e, "give either `tolerance` (a half-width), `beta` (a full width), or `below` "
                      "and `above`");
    rule->below = read_deviation(below.node ? below : tolerance, e);
    rule->above = read_deviation(above.node ? above : tolerance, e);
    if (beta.node) { // a share, with or without its % sign
        if (strchr(entry_text(beta, ""), '%') && strchr(entry_text(beta, ""), '+'))
            entry_fail(beta, "expected one share, such as 10%% or 0.1");
        deviation width = read_deviation(beta, (entry){e.doc, 0, e.nearby});
        width = (deviation){span_add(span_point(width.relative), span_point(width.offset)).upper};
        rule->below = rule->above = divided(width, 2);
    }
}

static dinn_status read_ends(uncertainty_rule *rule, entry e) {
    entry_allow_keys(e, NAMES("columns", "lower", "upper"));
    rule->ends[0] = read_name(entry_key(e, "lower"));
    rule->ends[1] = read_name(entry_key(e, "upper"));
    if (!rule->ends[0].text || !rule->ends[1].text || rule->columns.count != 1 ||
        names_alike(rule->ends[0].text, rule->ends[1].text))
        entry_fail(
            e, "`lower` and `upper` name two columns, and `columns` the one quantity between them");
    return e.doc->status;
}

static dinn_status read_rule(uncertainty_rule *rule, entry e, bool has_dates) {
    entry_allow_keys(e, NAMES("columns", "tolerance", "beta", "below", "above", "full_scale",
                              "resolution", "radius", "lower", "upper", "drift", "per", "since",
                              "months", "from", "to", "where"));
    TRY(read_columns(&rule->columns, entry_key(e, "columns")));
    if (entry_key(e, "lower").node || entry_key(e, "upper").node)
        return read_ends(rule, e);
    rule->radius = read_name(entry_key(e, "radius"));
    read_drift(rule, e);
    read_sides(rule, e);
    read_period(rule, e);
    if ((rule->dated || rule->drifts) && !has_dates)
        entry_fail(
            e,
            "a rule limited by date, or with drift, needs data.date, the name of the date column");
    return read_condition(&rule->where, entry_key(e, "where"));
}

static dinn_status read_limit(physical_limit *limit, entry e) {
    entry_allow_keys(e, NAMES("columns", "lower", "upper"));
    TRY(read_columns(&limit->columns, entry_key(e, "columns")));
    limit->range = (span){read_number(entry_key(e, "lower"), span_point(-INFINITY)).lower,
                          read_number(entry_key(e, "upper"), span_point(INFINITY)).upper};
    if (isinf(limit->range.lower) && isinf(limit->range.upper))
        entry_fail(e, "give `lower` or `upper` or both");
    if (limit->range.lower > limit->range.upper)
        entry_fail(e, "`lower` is above `upper`");
    return e.doc->status;
}

dinn_status read_uncertainty(data_settings *data, entry section) {
    entry rules = entry_key(section, "uncertainty"), limits = entry_key(section, "limits");
    data->rule_count = entry_count(rules);
    data->limit_count = entry_count(limits);
    TAKE(section.doc->memory, data->rules, data->rule_count);
    TAKE(section.doc->memory, data->limits, data->limit_count);
    for (size_t i = 0; i < data->rule_count; i++)
        TRY(read_rule(&data->rules[i], entry_item(rules, i), data->date.text != nullptr));
    for (size_t i = 0; i < data->limit_count; i++)
        TRY(read_limit(&data->limits[i], entry_item(limits, i)));
    return section.doc->status;
}
