// The figures of widths, coverage and loss.
#include "report/figures.h"

#include "base/util.h"

enum { MOST_BARS = 16, BAR_PIXELS = 24, EARLY_EPOCHS = 300 };
static const char grey[] = "#555";

const json_t *entry_target(const json_t *entry, const char *target) {
    const json_t *targets = json_object_get(entry, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        if (strcmp(member_text(json_array_get(targets, i), "name"), target) == 0)
            return json_array_get(targets, i);
    }
    return nullptr;
}

const json_t *entry_scores(const json_t *entry, const char *target) {
    return json_object_get(json_object_get(json_object_get(entry, "scores"), "by_target"), target);
}

bool any_has(const json_t *entries, const char *key) {
    bool has = false;
    for (size_t i = 0; i < json_array_size(entries); i++)
        has = has || json_object_get(json_array_get(entries, i), key);
    return has;
}

typedef struct {
    const char *label;
    double width;
} bar;

// The widest inputs, then the rest of them together, then the parameters.
static size_t find_bars(bar bars[MOST_BARS + 2], const json_t *entry, const char *target) {
    const json_t *widths = json_object_get(entry_target(entry, target), "input_widths");
    double rest = 0, parameters = MEMBER(entry_scores(entry, target), "mean_parameter_width");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(widths); i++) {
        bar b = {json_string_value(json_array_get(json_object_get(entry, "features"), i)),
                 ITEM(widths, i)};
        if (!b.label || !(b.width > 0))
            continue;
        size_t at = count++;
        for (; at > 0 && bars[at - 1].width < b.width; at--)
            bars[at] = bars[at - 1];
        bars[at] = b;
        rest += count > MOST_BARS ? bars[--count].width : 0;
    }
    if (rest > 0)
        bars[count++] = (bar){"(the other inputs)", rest};
    if (parameters > 0)
        bars[count++] = (bar){"(the parameters)", parameters};
    return count;
}

void draw_input_widths(page *p, const char *name, const json_t *entry, const char *target) {
    bar bars[MOST_BARS + 2];
    size_t count = find_bars(bars, entry, target);
    double margin = 76, widest = 0;
    char text[MESSAGE_SIZE];
    chart c;
    for (size_t i = 0; i < count; i++) {
        margin = fmax(margin, 24 + chart_label_width(bars[i].label));
        widest = fmax(widest, bars[i].width);
    }
    snprintf(text, sizeof text, "Mean width that it gives the enclosure of %.*s",
             text_bytes(target, 100), target);
    if (count == 0 || !chart_begin(&c, p, (chart_axis){text, {0, 1.1 * widest}},
                                   (chart_axis){"", {0, (double)count}, .unmarked = true}, margin,
                                   (double)count * BAR_PIXELS))
        return;
    for (size_t i = 0; i < count; i++) {
        double middle = (double)(count - i) - 0.5;
        snprintf(text, sizeof text, "%.3g", bars[i].width);
        chart_box(&c, chart_colour(strcmp(bars[i].label, "(the parameters)") == 0),
                  (span){0, bars[i].width}, (span){middle - 0.35, middle + 0.35});
        chart_label(&c, LABEL_LEFT, 0, middle, bars[i].label);
        chart_label(&c, LABEL_BESIDE, bars[i].width, middle, text);
    }
    chart_end(&c, name, "Width by input: ", member_text(entry, "name"));
}

static span range_of(span range, const json_t *values, bool positive) {
    for (size_t i = 0; i < json_array_size(values); i++)
        range = positive && !(ITEM(values, i) > 0) ? range : range_with(range, ITEM(values, i));
    return range;
}

// With no `xs`, the points are numbered from 0. False if there are none.
static bool draw_line(chart *c, mark m, const char *colour, const json_t *xs, const json_t *ys) {
    bool any = false;
    chart_path_begin(c, m, colour);
    for (size_t i = 0; i < json_array_size(ys); i++)
        chart_path_to(c, xs ? ITEM(xs, i) : (double)i, ITEM(ys, i));
    chart_path_end(c);
    for (size_t i = 0; i < json_array_size(ys); i++) {
        chart_point(c, MARK_DOT, colour, xs ? ITEM(xs, i) : (double)i, ITEM(ys, i));
        any = any || !isnan(ITEM(ys, i));
    }
    return any;
}

static const json_t *coverage_of(const json_t *entries, size_t index, const char *target,
                                 const char *key) {
    return json_object_get(
        json_object_get(entry_target(json_array_get(entries, index), target), "coverage"), key);
}

void draw_coverage(page *p, const char *name, const json_t *entries, const char *target) {
    span covered = EMPTY_RANGE, asked = {0.5, 1};
    bool bands = false, normals = false;
    chart c;
    for (size_t i = 0; i < json_array_size(entries); i++)
        covered = range_of(range_of(covered, coverage_of(entries, i, target, "band"), false),
                           coverage_of(entries, i, target, "normal"), false);
    if (covered.lower > covered.upper ||
        !chart_begin(
            &c, p, (chart_axis){"Rate asked", asked, .percent = true},
            (chart_axis){"True values covered", span_hull(covered, asked), .percent = true}, 76,
            300))
        return;
    chart_path_begin(&c, MARK_LINE, "#ccc");
    chart_path_to(&c, asked.lower, asked.lower);
    chart_path_to(&c, asked.upper, asked.upper);
    chart_path_end(&c);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *rates = coverage_of(entries, i, target, "rates");
        bool band = draw_line(&c, MARK_LINE, chart_colour(i), rates,
                              coverage_of(entries, i, target, "band"));
        bool normal = draw_line(&c, MARK_DASHES, chart_colour(i), rates,
                                coverage_of(entries, i, target, "normal"));
        if (band || normal)
            chart_key(&c, MARK_AREA, chart_colour(i),
                      member_text(json_array_get(entries, i), "name"));
        bands = bands || band;
        normals = normals || normal;
    }
    if (bands)
        chart_key(&c, MARK_LINE, grey, "Calibrated band");
    if (normals)
        chart_key(&c, MARK_DASHES, grey, "Normal interval");
    chart_key(&c, MARK_LINE, "#ccc", "As asked");
    chart_end(&c, name, "Coverage against the rate asked: ", target);
}

static const json_t *layers_of(const json_t *entries, size_t index, const char *method) {
    return json_object_get(json_object_get(json_array_get(entries, index), "layer_widths"), method);
}

void draw_layer_widths(page *p, const json_t *entries) {
    span widths = EMPTY_RANGE;
    size_t most = 0;
    chart c;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        widths = range_of(range_of(widths, layers_of(entries, i, "box"), true),
                          layers_of(entries, i, "affine"), true);
        most = size_max(most, json_array_size(layers_of(entries, i, "box")));
    }
    if (most == 0 ||
        !chart_begin(&c, p,
                     (chart_axis){"Layer; 0 is the inputs", {0, (double)most - 1}, .whole = true},
                     (chart_axis){"Mean width of a unit, normalised", widths, true}, 76, 300))
        return;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        draw_line(&c, MARK_DASHES, chart_colour(i), nullptr, layers_of(entries, i, "box"));
        if (draw_line(&c, MARK_LINE, chart_colour(i), nullptr, layers_of(entries, i, "affine")))
            chart_key(&c, MARK_AREA, chart_colour(i),
                      member_text(json_array_get(entries, i), "name"));
    }
    chart_key(&c, MARK_LINE, grey, "By affine");
    chart_key(&c, MARK_DASHES, grey, "By box");
    chart_end(&c, "width-by-layer", "Width by layer", "");
}

// A run's losses up to some epoch. It has none if it is not of the kind that is drawn.
typedef struct {
    const json_t *epochs, *lower, *upper;
    size_t count;
    bool blew_up;
} curve;

static curve curve_of(const json_t *entries, size_t index, bool intervals, double last_epoch) {
    const json_t *own = json_object_get(json_array_get(entries, index), "curve");
    curve c = {json_object_get(own, "epoch"), json_object_get(own, "loss_lower"),
               json_object_get(own, "loss_upper")};
    while (intervals == (strcmp(member_text(own, "stage"), "enclose") == 0) &&
           ITEM(c.epochs, c.count) <= last_epoch)
        c.count++;
    c.blew_up = c.count > 0 && c.count == json_array_size(c.epochs) &&
                json_is_true(json_object_get(own, "blew_up"));
    return c;
}

static double upper_loss(curve run, size_t i) { return fmin(ITEM(run.upper, i), INFINITY); }

static void draw_curve(chart *c, curve run, const char *colour, bool intervals) {
    for (int part = intervals ? 0 : 2; part < 3; part++) { // the area, the lower end and the upper
        chart_path_begin(c, part == 0 ? MARK_AREA : part == 1 ? MARK_DASHES : MARK_LINE, colour);
        for (size_t i = 0; part != 1 && i < run.count; i++)
            chart_path_to(c, ITEM(run.epochs, i), upper_loss(run, i));
        for (size_t i = run.count; part != 2 && i-- > 0;)
            chart_path_to(c, ITEM(run.epochs, i), ITEM(run.lower, i));
        chart_path_end(c);
    }
    chart_point(c, run.blew_up ? MARK_CROSS : MARK_DOT, colour, ITEM(run.epochs, run.count - 1),
                upper_loss(run, run.count - 1));
}

// It leaves out what is far from the run's least upper loss: a lower end near 0, and the last of a
// blow-up.
static span curve_range(curve run) {
    span uppers = EMPTY_RANGE, lowers = EMPTY_RANGE;
    for (size_t i = 0; i < run.count; i++) {
        uppers = range_with(uppers, ITEM(run.upper, i));
        lowers = range_with(lowers, ITEM(run.lower, i));
    }
    return uppers.lower > uppers.upper
               ? uppers
               : span_meet(span_hull(lowers, uppers),
                           (span){uppers.lower / 10, run.blew_up ? 10 * uppers.lower : INFINITY});
}

// Returns the last epoch of any run. One that blew up at once has no say in the axis if there are
// others.
static double draw_loss(page *p, const char *name, const char *title, const json_t *entries,
                        bool intervals, double last_epoch) {
    span epochs = {0, 0}, losses = EMPTY_RANGE, at_once = EMPTY_RANGE;
    bool blew_up = false;
    chart c;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        curve run = curve_of(entries, i, intervals, last_epoch);
        span *range = run.blew_up && run.count == 1 ? &at_once : &losses;
        epochs = range_with(epochs, ITEM(run.epochs, run.count - 1));
        *range = span_hull(*range, curve_range(run));
    }
    losses = losses.lower <= losses.upper ? losses : at_once;
    if (epochs.upper == 0 ||
        !chart_begin(&c, p, (chart_axis){"Epoch", epochs, .whole = true},
                     (chart_axis){"Training loss: half the normalised MSE", losses, true}, 76, 300))
        return 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        curve run = curve_of(entries, i, intervals, last_epoch);
        if (run.count == 0)
            continue;
        draw_curve(&c, run, chart_colour(i), intervals);
        chart_key(&c, MARK_AREA, chart_colour(i), member_text(json_array_get(entries, i), "name"));
        blew_up = blew_up || run.blew_up;
    }
    if (intervals) {
        chart_key(&c, MARK_LINE, grey, "Upper end");
        chart_key(&c, MARK_DASHES, grey, "Lower end");
    }
    if (blew_up)
        chart_key(&c, MARK_CROSS, grey, "Blew up");
    chart_end(&c, name, title, "");
    return epochs.upper;
}

void draw_losses(page *p, const json_t *entries) {
    if (draw_loss(p, "interval-loss", "Interval loss by epoch", entries, true, INFINITY) >
        EARLY_EPOCHS)
        draw_loss(p, "interval-loss-early", "Interval loss in the first 300 epochs", entries, true,
                  EARLY_EPOCHS);
    draw_loss(p, "loss", "Loss by epoch, with real weights", entries, false, INFINITY);
}
