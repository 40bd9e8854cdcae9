#include "bounds/forecast.h"

#include <string.h>

#include "bounds/band.h"
#include "bounds/classes.h"
#include "bounds/crew.h"

static dinn_status take_unknown(double **values, arena *memory, size_t numbers) {
    *values = nullptr;
    if (numbers)
        TAKE(memory, *values, numbers);
    for (size_t i = 0; i < numbers; i++)
        (*values)[i] = NAN;
    return DINN_OK;
}

dinn_status forecast_take(forecast *f, arena *memory, const predictor *p, size_t rows) {
    size_t count = rows * p->model->output.count;
    bool spreads = kind_of_model(p->model) != MODEL_NETWORK;
    *f = (forecast){0};
    const struct {
        double **values;
        size_t each;
    } arrays[] = {{&f->mid, 1},
                  {&f->parameter_width, 1},
                  {&f->shares, p->options.explain ? p->model->input.count : 0},
                  {&f->mean, spreads},
                  {&f->deviation, spreads}};
    const struct {
        span **values;
        bool wanted;
    } pairs[] = {
        {&f->bounds, true}, {&f->band, p->model->band.shape}, {&f->attained, p->options.attained}};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        TRY(take_unknown(arrays[i].values, memory, count * arrays[i].each));
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        double *ends;
        TRY(take_unknown(&ends, memory, 2 * count * pairs[i].wanted));
        *pairs[i].values = (span *)ends;
    }
    if (p->model->classifies)
        TAKE(memory, f->possible, count);
    return DINN_OK;
}

static bool are_bounded(const span *values, size_t count) {
    bool bounded = true;
    for (size_t i = 0; i < count; i++)
        bounded &= (values[i].lower > -INFINITY) & (values[i].upper < INFINITY);
    return bounded;
}

// What the parameters leave of the width is shared out in proportion to the inputs' effects.
static void share_out(double *effects, size_t inputs, double width, double of_parameters) {
    double total = 0;
    for (size_t i = 0; i < inputs; i++)
        total += effects[i];
    for (size_t i = 0; i < inputs; i++)
        effects[i] = !isfinite(total + width) ? NAN
                     : total > 0              ? effects[i] / total * (1 - of_parameters / width)
                                              : 0;
}

dinn_status forecast_middles(double *mid, const predictor *p, const span *features, size_t rows) {
    size_t inputs = p->model->input.count, targets = p->model->output.count;
    TRY(midpoint_outputs(mid, p, features, rows));
    for (size_t row = 0; p->model->classifies && row < rows; row++)
        softmax(mid + row * targets, targets);
    for (size_t row = 0; row < rows; row++) {
        for (size_t t = are_bounded(features + row * inputs, inputs) ? targets : 0; t < targets;
             t++)
            mid[row * targets + t] = NAN;
    }
    return DINN_OK;
}

dinn_status forecast_bounds(enclosures out, bool *possible, const predictor *p,
                            const span *features, size_t rows) {
    return p->model->classifies ? enclose_classes(out.bounds, possible, p, features, rows)
                                : enclose_rows(out, p, features, rows);
}

// The widths that are left at the midpoints, in real arithmetic.
static dinn_status parameter_widths(double *out, const predictor *p, const span *features,
                                    size_t rows) {
    size_t values = rows * p->model->output.count;
    memset(out, 0, values * sizeof *out);
    if (p->kept ? !p->at_points : !model_has_radii(p->model))
        return DINN_OK;
    SCRATCH(memory);
    predictor exact = p->at_points ? *p->at_points : predictor_at_points(p);
    span *points, *bounds;
    TAKE(&memory, points, rows * p->model->input.count);
    TAKE(&memory, bounds, values);
    for (size_t at = 0; at < rows * p->model->input.count; at++)
        points[at] = span_point(span_middle(features[at]));
    TRY(forecast_bounds((enclosures){bounds}, nullptr, &exact, points, rows));
    for (size_t at = 0; at < values; at++)
        out[at] = span_width(bounds[at]);
    return DINN_OK;
}

static dinn_status fill_rows(forecast f, const predictor *p, const span *features, size_t rows) {
    size_t inputs = p->model->input.count, targets = p->model->output.count;
    TRY(forecast_middles(f.mid, p, features, rows));
    TRY(forecast_bounds((enclosures){f.bounds, f.attained, f.shares}, f.possible, p, features,
                        rows));
    TRY(parameter_widths(f.parameter_width, p, features, rows));
    if (f.mean)
        TRY(output_moments(f.mean, f.deviation, p, features, rows));
    for (size_t at = 0; at < rows * targets; at++) {
        double width = span_width(f.bounds[at]);
        // The exact value is inside the bound, so clamping only undoes rounding.
        bool has_middle = !isnan(f.mid[at]);
        f.mid[at] = has_middle ? span_clamp(f.mid[at], f.bounds[at]) : NAN;
        if (f.mean && (!has_middle || !isfinite(f.mean[at] + f.deviation[at])))
            f.mean[at] = f.deviation[at] = NAN;
        f.parameter_width[at] = fmin(f.parameter_width[at], width);
        if (f.shares)
            share_out(f.shares + at * inputs, inputs, width, f.parameter_width[at]);
    }
    return f.band ? band_predict(f.band, p, features, f.mid, rows) : DINN_OK;
}

typedef struct {
    forecast all;
    const span *features;
} filling;

// An array that is NULL stays so.
#define ADVANCE(array, count) ((array) ? (array) + (count) : nullptr)

static dinn_status fill_run(void *context, const predictor *p, size_t first, size_t rows) {
    const filling *job = context;
    forecast f = job->all;
    size_t inputs = p->model->input.count, at = first * p->model->output.count;
    forecast own = {f.mid + at,          f.parameter_width + at,   ADVANCE(f.shares, at * inputs),
                    ADVANCE(f.mean, at), ADVANCE(f.deviation, at), f.bounds + at,
                    ADVANCE(f.band, at), ADVANCE(f.attained, at),  ADVANCE(f.possible, at)};
    return fill_rows(own, p, job->features + first * inputs, rows);
}

dinn_status forecast_fill(forecast f, const predictor *p, const span *features, size_t rows) {
    return crew_share(p, rows, fill_run, &(filling){f, features});
}

size_t likeliest_class(const double *mid, size_t classes) {
    size_t best = 0;
    for (size_t c = 1; c < classes; c++)
        best = mid[c] > mid[best] ? c : best;
    return isnan(mid[best]) ? classes : best;
}

scored forecast_scored(forecast f, const dinn_model *model, size_t at) {
    size_t classes = model->output.count, first = at - at % classes, left = 0;
    for (size_t c = 0; f.possible && c < classes; c++)
        left += f.possible[first + c];
    return (scored){f.mid[at],
                    f.bounds[at],
                    f.parameter_width[at],
                    f.band ? f.band[at] : (span){0},
                    model->band.rate,
                    f.mean,
                    f.mean ? f.mean[at] : 0,
                    f.mean ? f.deviation[at] : 0,
                    .is_class = f.possible,
                    .is_likeliest =
                        f.possible && first + likeliest_class(f.mid + first, classes) == at,
                    .is_certain = left == 1 && f.possible[at]};
}
