// Split conformal prediction. A small network learns the shape of the errors on the training rows;
// the calibration rows then decide one factor for each target, and nothing else that coverage
// needs.
#include "train/calibrate.h"

#include <stdlib.h>

#include "base/random.h"
#include "base/util.h"
#include "bounds/band.h"
#include "train/rows.h"
#include "train/unwatched.h"

enum {
    SHAPE_UNITS = 32,
    SHAPE_STEPS = 3000,
    SHAPE_BATCH = 128,
    // With fewer groups than this many times the least, a guarantee for groups would be needlessly
    // wide.
    GROUPS_FOR_A_GUARANTEE = 5,
};
// No row's reach is less than this share of the mean, however well training fitted it.
#define LEAST_REACH 0.1

typedef struct {
    const training_run *run;
    const stage_settings *stage;
    predictor p;
    tensor_pool pool;
} calibration;

// The shape network's examples: how far each target's ends lie below and above the model's output.
static dinn_status shape_examples(examples *out, double **mid, calibration *c) {
    const dinn_model *model = c->run->model;
    examples rows = c->run->training;
    size_t count = rows.rows * model->output.count;
    span *inputs, *distances;
    TAKE(&c->pool.host, *mid, count);
    TAKE(&c->pool.host, distances, 2 * count);
    TRY(midpoint_outputs(*mid, &c->p, rows.features, rows.rows));
    TRY(band_inputs(&inputs, &c->pool.host, model, rows.features, *mid, rows.rows));
    for (size_t at = 0; at < count; at++) {
        if (isnan((*mid)[at]))
            return FAIL(DINN_FAILED,
                        "the model overflows on a training row, and cannot be calibrated");
        distances[2 * at] = span_point((*mid)[at] - rows.targets[at].lower);
        distances[2 * at + 1] = span_point(rows.targets[at].upper - (*mid)[at]);
    }
    *out = (examples){rows.rows, inputs, distances};
    return DINN_OK;
}

static dinn_status fit_shape(calibration *c) {
    dinn_model *model = c->run->model;
    size_t targets = model->output.count;
    uint64_t stream = random_bits(c->run->recipe->seed, RANDOM_BAND);
    examples rows;
    double *mid;
    TRY(shape_examples(&rows, &mid, c));
    size_t sizes[] = {model->input.count + targets, SHAPE_UNITS, 2 * targets};
    TRY(model_create(&model->band.shape, sizes, COUNT_OF(sizes), ACTIVATION_TANH, 0));
    dinn_model *shape = model->band.shape;
    model_initialise(shape, 0.5, stream);
    scaling_fit(&shape->input, rows.features, rows.rows);
    scaling_fit(&shape->output, rows.targets, rows.rows);

    stage_settings s = *c->stage;
    s.batch = piece_length(rows.rows, SHAPE_BATCH);
    s.epochs = divide_up(SHAPE_STEPS, divide_up(rows.rows, s.batch));
    // Few rows have few large errors to learn from, and get a plainer shape.
    s.l2 = fmin(60 / sqrt((double)rows.rows), 10);
    stepper step;
    TRY(stepper_open(&step, &c->pool, shape, &s, DINN_PRODUCT_FAST, rows));
    TRY(run_unwatched(c->run, &step, stream));
    TRY(pool_read_balls(&c->pool, shape->parameters, step.net.parameters));

    band_shape *shapes;
    TAKE(&c->pool.host, shapes, rows.rows * targets);
    TRY(band_shapes(shapes, &c->p, c->run->training.features, mid, rows.rows));
    for (size_t at = 0; at < rows.rows * targets; at++)
        model->band.least_reach[at % targets] += LEAST_REACH * shapes[at].reach / (double)rows.rows;
    for (size_t t = 0; t < targets; t++)
        model->band.least_reach[t] += 1e-9 * fabs(model->output.scale[t]);
    return DINN_OK;
}

// The factor that a row needs, and the row's weight.
typedef struct {
    double factor, weight;
    size_t group;
} need;

static int by_factor(const void *a, const void *b) {
    return compare_doubles(&((const need *)a)->factor, &((const need *)b)->factor);
}

// The least factor that covers a weight of rate * (units + 1), where the weights add up to `units`.
// A new unit's weight of 1 is counted as not covered. The rate is a decimal, whose error must not
// tip it.
static double conformal_factor(const need *sorted, size_t rows, double units, double rate) {
    double covered = 0, total = 0;
    size_t i = 0;
    for (size_t row = 0; row < rows; row++)
        total += sorted[row].weight;
    while (i + 1 < rows &&
           (covered += sorted[i].weight) / total * units < rate * (units + 1) * (1 - 1e-12))
        i++;
    return sorted[i].factor;
}

// Rows of a group tend to be covered together, so they count for fewer: for as many independent
// rows as would make the share covered vary as much.
static dinn_status effective_rows(double *effective, calibration *c, const need *needs, size_t rows,
                                  size_t groups, double factor) {
    double rate = c->stage->coverage, *excess, variance = 0;
    TAKE(&c->pool.host, excess, groups);
    for (size_t row = 0; row < rows; row++)
        excess[needs[row].group] += ((needs[row].factor <= factor) - rate) / (double)rows;
    for (size_t g = 0; g < groups; g++)
        variance += excess[g] * excess[g] * (double)groups / (double)size_max(groups - 1, 1);
    *effective = span_clamp(rate * (1 - rate) / variance,
                            (span){(double)least_calibration(rate), (double)rows});
    return DINN_OK;
}

static dinn_status fit_factors(calibration *c) {
    dinn_model *model = c->run->model;
    model_band *band = &model->band;
    examples rows = c->run->calibration;
    size_t targets = model->output.count, *ranks, *sizes, units;
    double *mid;
    band_shape *shapes;
    need *needs;
    TAKE(&c->pool.host, mid, rows.rows * targets);
    TAKE(&c->pool.host, shapes, rows.rows * targets);
    TAKE(&c->pool.host, needs, rows.rows);
    TRY(midpoint_outputs(mid, &c->p, rows.features, rows.rows));
    TRY(band_shapes(shapes, &c->p, rows.features, mid, rows.rows));
    TRY(rank_units(&ranks, &units, &c->pool.host, rows.groups, rows.rows, 0));
    TAKE(&c->pool.host, sizes, units);
    for (size_t row = 0; row < rows.rows; row++)
        sizes[ranks[row]]++;
    bool enough =
        units >= GROUPS_FOR_A_GUARANTEE * least_calibration(band->rate) || units == rows.rows;
    band->kind = !rows.groups ? BAND_ROWS : enough ? BAND_GROUPS : BAND_POOLED;
    band->groups = rows.groups ? units : 0;
    for (size_t t = 0; t < targets; t++) {
        for (size_t row = 0; row < rows.rows; row++) {
            band_shape s = shapes[row * targets + t];
            span y = rows.targets[row * targets + t];
            double factor = fmax(s.centre - y.lower, y.upper - s.centre) / s.reach;
            needs[row] =
                (need){isnan(factor) ? INFINITY : factor,
                       band->kind == BAND_POOLED ? 1 : 1 / (double)sizes[ranks[row]], ranks[row]};
        }
        qsort(needs, rows.rows, sizeof *needs, by_factor);
        double count = (double)units;
        if (band->kind == BAND_POOLED)
            TRY(effective_rows(&count, c, needs, rows.rows, units,
                               conformal_factor(needs, rows.rows, (double)rows.rows, band->rate)));
        band->factor[t] = conformal_factor(needs, rows.rows, count, band->rate);
    }
    return DINN_OK;
}

static void note_uncertainty(model_band *band, examples rows, size_t inputs) {
    for (size_t at = 0; at < rows.rows * inputs; at++) {
        double radius = span_width(rows.features[at]) / 2;
        double *limit = &band->radius_limit[at % inputs],
               *relative = &band->relative_limit[at % inputs];
        *limit = fmax(*limit, radius);
        *relative = fmax(*relative, radius / fabs(span_middle(rows.features[at])));
    }
}

static dinn_status fit_band(calibration *c, size_t index) {
    dinn_model *model = c->run->model;
    model_band *band = &model->band;
    examples rows = c->run->calibration;
    double rate = c->stage->coverage;
    if (rows.rows < least_calibration(rate))
        return run_conclude(
            c->run, index,
            "made no band: the rows are too few. A rate of %g%% needs %zu rows%s set aside, and "
            "at least as many left to train on",
            100 * rate, least_calibration(rate), c->run->training.groups ? " in whole groups" : "");
    *band = (model_band){.rate = rate, .rows = rows.rows};
    TRY(model_take_band(model));
    TRY(fit_shape(c));
    TRY(fit_factors(c));
    note_uncertainty(band, rows, model->input.count);
    if (band->kind == BAND_ROWS)
        return run_conclude(c->run, index, "calibrated a %g%% band on %zu rows", 100 * rate,
                            rows.rows);
    return run_conclude(c->run, index, "calibrated a %g%% band on %zu rows (groups: %zu)%s",
                        100 * rate, rows.rows, band->groups,
                        band->kind == BAND_POOLED
                            ? "; the groups are too few for a guarantee, so the rate is empirical"
                            : "");
}

dinn_status calibrate(const training_run *run, size_t index) {
    calibration c = {run,
                     &run->recipe->stages[index],
                     {run->backend, run->model, {run->model->precision}},
                     {run->backend}};
    dinn_status status = fit_band(&c, index);
    pool_free(&c.pool);
    return status;
}
