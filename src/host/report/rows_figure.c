// The paper's Figure 2: the enclosure, the band and the truth, row by row.
#include <time.h>

#include "base/util.h"
#include "data/score.h"
#include "report/figures.h"

enum { ROW_TICKS = 8, DATES = 8 };
static const char band_colour[] = "#c6def1", truth_colour[] = "#111", bounds_colour[] = "#d55e00";

static double value_at(const json_t *drawn, const char *key, size_t i) {
    return ITEM(json_object_get(drawn, key), i);
}

static span truth_at(const json_t *drawn, size_t i) {
    return (span){value_at(drawn, "true_lower", i), value_at(drawn, "true_upper", i)};
}

// An end that is no number is unbounded.
static span bounds_at(const json_t *drawn, size_t i) {
    return (span){fmax(value_at(drawn, "lower", i), -INFINITY),
                  fmin(value_at(drawn, "upper", i), INFINITY)};
}

// With no calibrated band, the normal interval stands in its place.
static span band_at(const json_t *drawn, size_t i, bool calibrated) {
    double mean = value_at(drawn, "mean", i), reach = NORMAL_QUANTILE * value_at(drawn, "sd", i);
    return calibrated ? (span){value_at(drawn, "band_lower", i), value_at(drawn, "band_upper", i)}
                      : (span){mean - reach, mean + reach};
}

// Bounds that are far wider than the data would flatten it.
static span values_range(const json_t *drawn, size_t count, bool calibrated) {
    span data = EMPTY_RANGE, all = EMPTY_RANGE;
    for (size_t i = 0; i < count; i++) {
        span truth = truth_at(drawn, i), band = band_at(drawn, i, calibrated);
        data = range_with(range_with(range_with(data, truth.lower), truth.upper),
                          value_at(drawn, "mid", i));
        all = range_with(range_with(span_hull(all, bounds_at(drawn, i)), band.lower), band.upper);
    }
    double room = span_width(data) > 0 ? span_width(data) : INFINITY;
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

void draw_predictions(page *p, const char *name, const json_t *entry, const char *target) {
    const json_t *drawn = json_object_get(entry_target(entry, target), "drawn"),
                 *labels = json_object_get(entry, "drawn");
    size_t count = json_array_size(json_object_get(drawn, "mid"));
    double rate = MEMBER(json_object_get(entry, "band"), "rate");
    bool calibrated = !isnan(rate), has_band = calibrated || !isnan(value_at(drawn, "sd", 0));
    chart c;
    if (count == 0 ||
        !chart_begin(&c, p, (chart_axis){"Data row", {0, (double)count}, .unmarked = true},
                     (chart_axis){target, values_range(drawn, count, calibrated)}, 76, 300))
        return;
    for (size_t i = 0; i < count; i++)
        chart_box(&c, band_colour, (span){(double)i, (double)i + 1}, band_at(drawn, i, calibrated));
    label_rows(&c, labels, count);
    for (size_t i = 0; i < count; i++)
        chart_box(&c, bounds_colour, (span){(double)i, (double)i + 1}, bounds_at(drawn, i));
    for (size_t i = 0; i < count; i++) {
        span truth = truth_at(drawn, i);
        if (!span_is_reading(truth))
            chart_box(&c, truth_colour, (span){(double)i + 0.35, (double)i + 0.65}, truth);
        chart_point(&c, MARK_DOT, truth_colour, (double)i + 0.5, (truth.lower + truth.upper) / 2);
    }
    char text[64];
    snprintf(text, sizeof text,
             calibrated ? "%g%% band for the true value" : "%g%% normal interval, not calibrated",
             100 * (calibrated ? rate : DINN_NORMAL_RATE));
    chart_key(&c, MARK_DOT, truth_colour, "True value");
    chart_key(&c, MARK_AREA, bounds_colour, "Enclosure of the model's output");
    if (has_band)
        chart_key(&c, MARK_AREA, band_colour, text);
    chart_end(&c, name, "Predictions: ", member_text(entry, "name"));
}
