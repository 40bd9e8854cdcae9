// The paper's Figure 2: the enclosure, the band and the truth, row by row.
#include <time.h>

#include "base/util.h"
#include "bounds/score.h"
#include "report/figures.h"

enum { ROW_TICKS = 8, DATES = 8 };
// Where the intervals and the errors take less than this share of the axis, they get a figure of
// their own.
constexpr double CRAMPED = 0.25;
static const char band_colour[] = "#c6def1", truth_colour[] = "#111", bounds_colour[] = "#d55e00";

static double value_at(const json_t *drawn, const char *key, size_t i) {
    return ITEM(json_object_get(drawn, key), i);
}

// One row's marks.
typedef struct {
    double mid;
    span truth, bounds, band;
} marks;

// An end that is no number is unbounded. With no calibrated band, the normal interval stands in its
// place.
static marks marks_at(const json_t *drawn, size_t i, bool calibrated, bool centred) {
    double mid = value_at(drawn, "mid", i), mean = value_at(drawn, "mean", i),
           reach = NORMAL_QUANTILE * value_at(drawn, "sd", i), zero = centred ? mid : 0;
    span band = calibrated
                    ? (span){value_at(drawn, "band_lower", i), value_at(drawn, "band_upper", i)}
                    : (span){mean - reach, mean + reach};
    return (marks){
        mid - zero,
        {value_at(drawn, "true_lower", i) - zero, value_at(drawn, "true_upper", i) - zero},
        {fmax(value_at(drawn, "lower", i), -INFINITY) - zero,
         fmin(value_at(drawn, "upper", i), INFINITY) - zero},
        {band.lower - zero, band.upper - zero}};
}

// Bounds that are far wider than the data would flatten it.
static span values_range(const json_t *drawn, size_t count, bool calibrated, bool centred) {
    span data = EMPTY_RANGE, all = EMPTY_RANGE;
    for (size_t i = 0; i < count; i++) {
        marks m = marks_at(drawn, i, calibrated, centred);
        data = range_with(range_with(range_with(data, m.truth.lower), m.truth.upper), m.mid);
        all = span_hull(span_hull(all, m.bounds), m.band);
    }
    double room =
        (centred ? 3 : 1) * (span_width(data) > 0 ? span_width(data) : 1 + span_magnitude(data));
    return span_hull(data, span_meet(all, (span){data.lower - room, data.upper + room}));
}

// Rows stand side by side even where others lie between them, so each week is named where it
// begins, as far as there is room.
static void label_rows(const chart *c, const json_t *labels, size_t count) {
    char text[48];
    for (size_t i = 0; i < count; i += divide_up(count, ROW_TICKS)) {
        snprintf(text, sizeof text, "%.0f", value_at(labels, "row", i));
        chart_label(c, LABEL_BELOW, (double)i + 0.5, 0, text);
    }
    for (size_t i = 0, free_from = 0; i + count / DATES < count; i++) {
        double week = value_at(labels, "week", i), day = MEMBER(labels, "monday") + 7 * week;
        struct tm when;
        if (i < free_from || isnan(week) || (i > 0 && week == value_at(labels, "week", i - 1)))
            continue;
        if (fabs(day) < 1e7 && gmtime_r(&(time_t){(time_t)day * 86400}, &when))
            strftime(text, sizeof text, i ? "%Y-%m-%d" : "Week of %Y-%m-%d", &when);
        else
            snprintf(text, sizeof text, "Week %.0f", week);
        chart_label(c, LABEL_ABOVE, (double)i, 0, text);
        free_from = i + (i ? 1 : 2) * count / DATES;
    }
}

// A line joins the true values of neighbouring rows if they are alike, as in time: if most steps
// are under a tenth of the axis.
static void join_neighbours(chart *c, const json_t *drawn, const json_t *labels, size_t count) {
    size_t small = 0;
    for (size_t i = 1; i < count; i++)
        small += fabs(value_at(drawn, "true_lower", i) - value_at(drawn, "true_lower", i - 1)) <
                 span_width(c->y.range) / 10;
    if (2 * small < count)
        return;
    chart_path_begin(c, MARK_LINE, "#aaa");
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && value_at(labels, "row", i) > value_at(labels, "row", i - 1) + 2)
            chart_path_to(c, NAN, NAN);
        chart_path_to(c, (double)i + 0.5,
                      (value_at(drawn, "true_lower", i) + value_at(drawn, "true_upper", i)) / 2);
    }
    chart_path_end(c);
}

static void draw_rows(page *p, const char *name, const json_t *entry, const char *target,
                      bool centred) {
    const json_t *drawn = json_object_get(entry_target(entry, target), "drawn");
    size_t count = json_array_size(json_object_get(drawn, "mid"));
    double rate = MEMBER(json_object_get(entry, "band"), "rate");
    bool calibrated = !isnan(rate);
    span range = values_range(drawn, count, calibrated, centred);
    chart c;
    if (count == 0 ||
        (centred &&
         span_width(range) > CRAMPED * span_width(values_range(drawn, count, calibrated, false))) ||
        !chart_begin(&c, p, (chart_axis){"Data row", {0, (double)count}, .unmarked = true},
                     (chart_axis){target, range}, 76, centred ? 220 : 300))
        return;
    size_t narrow_bands = 0;
    for (size_t i = 0; i < count; i++)
        narrow_bands += span_width(marks_at(drawn, i, calibrated, false).band) <
                        span_width(marks_at(drawn, i, calibrated, false).bounds) / 2;
    bool bands_in_front = 2 * narrow_bands > count; // where the enclosures would hide them
    for (int layer = 0; layer < 2; layer++) {
        for (size_t i = 0; layer == bands_in_front && i < count; i++)
            chart_box(&c, band_colour, (span){(double)i, (double)i + 1},
                      marks_at(drawn, i, calibrated, centred).band);
        if (layer == 1)
            label_rows(&c, json_object_get(entry, "drawn"), count);
        if (layer == 1 && !centred)
            join_neighbours(&c, drawn, json_object_get(entry, "drawn"), count);
        for (size_t i = 0; layer != bands_in_front && i < count; i++)
            chart_box(&c, bounds_colour, (span){(double)i + 0.2, (double)i + 0.8},
                      marks_at(drawn, i, calibrated, centred).bounds);
    }
    for (size_t i = 0; i < count; i++) {
        span truth = marks_at(drawn, i, calibrated, centred).truth;
        if (span_width(truth) > 0.01 * span_width(range))
            chart_box(&c, truth_colour, (span){(double)i + 0.35, (double)i + 0.65}, truth);
        chart_point(&c, MARK_DOT, truth_colour, (double)i + 0.5, (truth.lower + truth.upper) / 2);
    }
    char text[64];
    snprintf(text, sizeof text,
             calibrated ? "%g%% band for the true value" : "%g%% normal interval, not calibrated",
             100 * (calibrated ? rate : DINN_NORMAL_RATE));
    chart_key(&c, MARK_DOT, truth_colour, "True value");
    chart_key(&c, MARK_AREA, bounds_colour, "Enclosure of the model's output");
    if (calibrated || !isnan(value_at(drawn, "sd", 0)))
        chart_key(&c, MARK_AREA, band_colour, text);
    snprintf(text, sizeof text, "%s%s", name, centred ? "-centred" : "");
    chart_end(&c, text, centred ? "The same, less each prediction: " : "Predictions: ",
              member_text(entry, "name"));
}

void draw_predictions(page *p, const char *name, const json_t *entry, const char *target) {
    draw_rows(p, name, entry, target, false);
    draw_rows(p, name, entry, target, true);
}
