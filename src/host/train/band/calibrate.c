// Split conformal prediction. A small network learns the shape of the errors on the training rows;
// the calibration rows then decide one factor for each target, and nothing else that coverage
// needs.
#include "train/band/calibrate.h"

#include "base/random.h"
#include "base/util.h"
#include "bounds/band.h"
#include "data/units.h"
#include "train/band/conformal.h"
#include "train/rows.h"
#include "train/scaling.h"
#include "train/unwatched.h"

enum {
    SHAPE_UNITS = 32,
    SHAPE_STEPS = 3000,
    SHAPE_BATCH = 128,
    HELD_NEEDS = 4 << 20,
    // With fewer groups than this many times the least, a guarantee for groups would be needlessly
    // wide.
    GROUPS_FOR_A_GUARANTEE = 5,
};
// No row's reach is less than this share of the mean, however well training fitted it.
constexpr double LEAST_REACH = 0.1;

// The ranges of a feature's half-widths, and of those over its size. NaN until there are any.
typedef struct {
    span radius, relative;
} uncertainty;

typedef struct {
    const training_run *run;
    const stage_settings *stage;
    predictor p;
    tensor_pool pool;
    unit_list units;
    uncertainty *seen; // by feature
    row_store needs;   // see conformal.h
} calibration;

// The shape network's examples: how far each target's ends lie below and above the model's output.
static dinn_status shape_examples(examples *out, double **mid, calibration *c, examples rows) {
    const dinn_model *model = c->run->model;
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
    *out = (examples){rows.rows, .features = inputs, .targets = distances};
    return DINN_OK;
}

static dinn_status fit_shape(calibration *c) {
    dinn_model *model = c->run->model;
    size_t targets = model->output.count;
    uint64_t stream = random_bits(c->run->recipe->seed, RANDOM_BAND);
    examples sample, rows;
    double *mid;
    row_set set;
    row_profile profile;
    TRY(run_sample(&sample, &c->pool.host, c->run));
    TRY(shape_examples(&rows, &mid, c, sample));
    size_t sizes[] = {model->input.count + targets, SHAPE_UNITS, 2 * targets};
    TRY(model_create(&model->band.shape, sizes, COUNT_OF(sizes), ACTIVATION_TANH, 0));
    dinn_model *shape = model->band.shape;
    model_initialise(shape, 0.5, stream);
    TRY(row_set_over(&set, &c->pool.host, rows, shape->input.count, shape->output.count));
    TRY(profile_rows(&profile, &c->pool.host, set));
    scaling_fit(&shape->input, profile.parts[PART_FEATURES]);
    scaling_fit(&shape->output, profile.parts[PART_TARGETS]);

    stage_settings s = *c->stage;
    s.batch = piece_length(rows.rows, SHAPE_BATCH);
    s.epochs = divide_up(SHAPE_STEPS, divide_up(rows.rows, s.batch));
    // Few rows have few large errors to learn from, and get a plainer shape.
    s.l2 = fmin(60 / sqrt((double)rows.rows), 10);
    stepper step;
    TRY(stepper_open(
        &step, &c->pool,
        (stepper_task){shape, &s, DINN_PRODUCT_FAST, set, stream, &c->run->options.team}));
    TRY(run_unwatched(c->run, &step));
    TRY(pool_read_balls(&c->pool, shape->parameters, step.net.parameters));

    band_shape *shapes;
    TAKE(&c->pool.host, shapes, rows.rows * targets);
    TRY(band_shapes(shapes, &c->p, sample.features, mid, rows.rows));
    for (size_t at = 0; at < rows.rows * targets; at++)
        model->band.least_reach[at % targets] += LEAST_REACH * shapes[at].reach / (double)rows.rows;
    for (size_t t = 0; t < targets; t++)
        model->band.least_reach[t] += 1e-9 * fabs(model->output.scale[t]);
    return DINN_OK;
}

static void note_uncertainty(calibration *c, examples rows, size_t inputs) {
    for (size_t at = 0; at < rows.rows * inputs; at++) {
        uncertainty *seen = &c->seen[at % inputs];
        double radius = span_width(rows.features[at]) / 2;
        seen->radius = span_hull(seen->radius, span_point(radius));
        seen->relative =
            span_hull(seen->relative, span_point(radius / fabs(span_middle(rows.features[at]))));
    }
}

static bool is_constant(span x) { return x.lower > 0 && x.upper <= x.lower * (1 + 1e-6); }

// Under a fixed tolerance, a reading beyond those seen is no more uncertain than they were.
static void set_limits(model_band *band, const uncertainty *seen, size_t inputs) {
    for (size_t i = 0; i < inputs; i++) {
        bool fixed = is_constant(seen[i].radius), proportional = !fixed &&
                                                                 is_constant(seen[i].relative) &&
                                                                 isfinite(seen[i].relative.upper);
        band->radius_limit[i] = proportional ? INFINITY : fmax(seen[i].radius.upper, 0);
        band->relative_limit[i] = fixed ? INFINITY : fmax(seen[i].relative.upper, 0);
    }
}

static dinn_status add_needs(void *context, examples page, size_t first) {
    calibration *c = context;
    dinn_model *model = c->run->model;
    size_t targets = model->output.count;
    SCRATCH(memory);
    double *mid;
    band_shape *shapes;
    examples found;
    TAKE(&memory, mid, page.rows * targets);
    TAKE(&memory, shapes, page.rows * targets);
    TRY(examples_take(&found, &memory, &c->needs, WITH_EVERYTHING, page.rows));
    TRY(midpoint_outputs(mid, &c->p, page.features, page.rows));
    TRY(band_shapes(shapes, &c->p, page.features, mid, page.rows));
    for (size_t row = 0; row < page.rows; row++) {
        size_t unit = unit_of(&c->units, page, first, row);
        double weight =
            model->band.kind == BAND_POOLED ? 1 : 1 / (double)unit_rows(&c->units, unit);
        found.groups[row] = (double)unit;
        for (size_t at = row * targets; at < (row + 1) * targets; at++) {
            band_shape s = shapes[at];
            double factor =
                fmax(s.centre - page.targets[at].lower, page.targets[at].upper - s.centre) /
                s.reach;
            needs_in(found)[at] = (need){isnan(factor) ? INFINITY : factor, weight};
        }
    }
    note_uncertainty(c, page, model->input.count);
    return row_store_add(&c->needs, found, HELD_NEEDS);
}

static dinn_status fit_factors(calibration *c) {
    dinn_model *model = c->run->model;
    model_band *band = &model->band;
    row_set rows = c->run->calibration;
    TRY(units_find(&c->units, &c->pool.host, rows, 0));
    size_t units = c->units.count;
    bool enough =
        units >= GROUPS_FOR_A_GUARANTEE * least_calibration(band->rate) || units == rows.count;
    band->kind = !c->units.groups ? BAND_ROWS : enough ? BAND_GROUPS : BAND_POOLED;
    band->groups = c->units.groups ? units : 0;
    c->needs = needs_store(model->output.count);
    TAKE(&c->pool.host, c->seen, model->input.count);
    for (size_t i = 0; i < model->input.count; i++)
        c->seen[i] = (uncertainty){span_point(NAN), span_point(NAN)};
    TRY(row_set_visit(rows, WITH_VALUES | WITH_LABELS, add_needs, c));
    set_limits(band, c->seen, model->input.count);
    for (size_t t = 0; t < model->output.count; t++) {
        double count = (double)units;
        if (band->kind == BAND_POOLED)
            TRY(effective_rows(&count, &c->needs, t, units, band->rate));
        TRY(conformal_factor(&band->factor[t], &c->needs, t, count, band->rate));
        for (size_t i = 0; i < LADDER_RATES && count >= (double)least_calibration(ladder_rates[i]);
             i++)
            TRY(conformal_factor(&band->ladder[i * model->output.count + t], &c->needs, t, count,
                                 ladder_rates[i]));
    }
    return DINN_OK;
}

static dinn_status fit_band(calibration *c, size_t index) {
    dinn_model *model = c->run->model;
    model_band *band = &model->band;
    row_set rows = c->run->calibration;
    double rate = c->stage->coverage;
    if (model->classifies)
        return run_conclude(
            c->run, index, "made no band, as a classifier has none; its %zu rows show the accuracy",
            rows.count);
    if (rows.count < least_calibration(rate))
        return run_conclude(
            c->run, index,
            "made no band: the rows are too few. A rate of %g%% needs %zu rows%s set aside, and "
            "at least as many left to train on",
            100 * rate, least_calibration(rate),
            row_set_has_labels(rows) ? " in whole groups" : "");
    *band = (model_band){.rate = rate, .rows = rows.count};
    TRY(model_take_band(model));
    TRY(fit_shape(c));
    TRY(fit_factors(c));
    if (band->kind == BAND_ROWS)
        return run_conclude(c->run, index, "calibrated a %g%% band on %zu rows", 100 * rate,
                            rows.count);
    return run_conclude(c->run, index, "calibrated a %g%% band on %zu rows (groups: %zu)%s",
                        100 * rate, rows.count, band->groups,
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
    row_store_clear(&c.needs);
    pool_free(&c.pool);
    return status;
}
