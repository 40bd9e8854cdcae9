// Whole training steps: under the audit, replayed, and beside the reference's own.
#include "validate/validate.h"

#include <stdio.h>
#include <string.h>

#include "audit/sample.h"
#include "interval/draw.h"
#include "train/stepper.h"

// Two full batches and a short one. A recorded step takes its final form on its second replay.
enum { STEPS = 3, EPOCHS = 2, REAL_RUNS = 2, MOST_SIZES = 5 };
// Each product may be 2.5% wider than the reference's, and a gradient passes through several.
constexpr double WIDEST_RATIO = 1.1;
// Far above the rounding of a real float64 run, and far below the data's tolerance.
#define REAL_RUN_ERROR 0x1p-40

typedef struct {
    size_t sizes[MOST_SIZES], batch; // the sizes end at the first 0
    stage_kind kind;
    optimizer_kind optimizer;
    activation_id activation;
    dinn_product product;
    const stem_layer *stem; // STEM_LAYERS of them, before the sizes; or NULL
    grid input;
    bool classifies;
} scenario;

enum { STEM_LAYERS = 3 };
static const stem_layer windows[STEM_LAYERS] = {
    {STEM_CONV, 3, {3, 2}, {2, 1}, {1, 1, 1, 1}, ACTIVATION_TANH},
    {STEM_MAX_POOL, 0, {2, 2}, {1, 2}},
    {STEM_AVERAGE_POOL, 0, {1, 3}, {1, 2}, {0, 1, 0, 1}}};
static const stem_layer cells[STEM_LAYERS] = {
    {STEM_ELMAN, 3, .activation = ACTIVATION_TANH, .every_step = true},
    {STEM_GRU, 2, .every_step = true},
    {STEM_LSTM, 2}};

// The last small one reaches cuBLAS on any card. The large ones are too slow for a whole run on the
// reference.
static const scenario scenarios[] = {
    {{5, 37, 19, 2}, 24, STAGE_ENCLOSE, OPTIMIZER_SGD, ACTIVATION_TANH},
    {{5, 37, 19, 2},
     24,
     STAGE_ENCLOSE,
     OPTIMIZER_MOMENTUM,
     ACTIVATION_LEAKY_RELU,
     DINN_PRODUCT_EXACT},
    {{3, 11, 1}, 7, STAGE_ENCLOSE, OPTIMIZER_ADAM, ACTIVATION_SIGMOID},
    {{9, 45, 33, 1}, 30, STAGE_ENCLOSE, OPTIMIZER_I_ADAM, ACTIVATION_RELU},
    {{9, 45, 33, 1}, 30, STAGE_POINT, OPTIMIZER_ADAM, ACTIVATION_RELU},
    {{9, 45, 33, 2}, 30, STAGE_BOUNDS, OPTIMIZER_ADAM, ACTIVATION_TANH},
    {{5, 3}, 6, STAGE_ENCLOSE, OPTIMIZER_SGD, ACTIVATION_TANH, .stem = windows, {2, 5, 5}, true},
    {{5, 3}, 6, STAGE_BOUNDS, OPTIMIZER_ADAM, ACTIVATION_TANH, .stem = windows, {2, 5, 5}, true},
    {{1}, 6, STAGE_ENCLOSE, OPTIMIZER_SGD, .stem = cells, {2, 1, 2}},
    {{1}, 6, STAGE_BOUNDS, OPTIMIZER_ADAM, .stem = cells, {2, 1, 2}},
    {{6, 150, 140, 1}, 120, STAGE_ENCLOSE, OPTIMIZER_SGD, ACTIVATION_RELU},
    {{7, 500, 500, 500, 1}, 256, STAGE_ENCLOSE, OPTIMIZER_I_ADAM, ACTIVATION_RELU},
    {{7, 500, 500, 500, 1}, 256, STAGE_POINT, OPTIMIZER_ADAM, ACTIVATION_RELU},
    {{40, 1100, 200, 3}, 600, STAGE_ENCLOSE, OPTIMIZER_MOMENTUM, ACTIVATION_TANH},
};
enum { SMALL_SCENARIOS = 11 };

typedef struct {
    audit *a;
    const scenario *s;
    dinn_precision precision;
    arena memory;
    dinn_model *model;
    stage_settings stage;
    examples data;
} experiment;

static dinn_status train_in(span *weights, experiment *e, tensor_pool *pool, examples data,
                            bool audited) {
    stepper s;
    stepper_task task = {e->model, &e->stage, e->s->product};
    TRY(row_set_over(&task.rows, &pool->host, data, e->model->input.count, e->model->output.count));
    TRY(stepper_open(&s, pool, task));
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        bool through = audited && (epoch == 0 || e->s < scenarios + SMALL_SCENARIOS);
        TRY(stepper_begin_epoch(&s, e->stage.rate));
        for (size_t step = 0; step < STEPS; step++)
            TRY(through ? stepper_step_through(&s, &e->a->front) : stepper_step(&s));
    }
    TRY(e->a->status);
    return pool_read(pool, weights, s.net.parameters);
}

static dinn_status train_on(span **weights, experiment *e, dinn_backend *backend, examples data,
                            bool audited) {
    TAKE(&e->memory, *weights, e->model->parameter_count);
    tensor_pool pool = {.backend = backend};
    dinn_status status = train_in(*weights, e, &pool, data, audited);
    pool_free(&pool);
    return status;
}

static void record(experiment *e, topic about, verdict v, const char *what, span found,
                   span other) {
    findings *f = &e->a->found;
    if (findings_add(f, about, e->precision, v))
        snprintf(f->first_failure, sizeof f->first_failure,
                 "%s with %s in float%d: [%a, %a], but %s [%a, %a]", stage_names[e->s->kind],
                 optimizer_names[e->s->optimizer], precision_bits(e->precision), found.lower,
                 found.upper, what, other.lower, other.upper);
}

// With `within`, a random corner of each of those intervals.
static dinn_status draw_rows(span **rows, experiment *e, size_t columns, const span *within) {
    span *values;
    TAKE(&e->memory, values, e->data.rows * columns);
    for (size_t i = 0; i < e->data.rows * columns; i++)
        values[i] = within ? span_point(draw_below(2) ? within[i].lower : within[i].upper)
                           : span_loosen(span_point(draw_between(-1, 1)), 0, 1e-3);
    *rows = values;
    return DINN_OK;
}

static dinn_status compare_widths(experiment *e, const span *weights) {
    span *wanted, total[2] = {0};
    TRY(train_on(&wanted, e, e->a->reference, e->data, false));
    for (size_t i = 0; i < e->model->parameter_count; i++) {
        total[0].upper += weights[i].upper - weights[i].lower;
        total[1].upper += wanted[i].upper - wanted[i].lower;
    }
    double ratio = total[0].upper / total[1].upper;
    record(e, TOPIC_TRAJECTORY, (verdict){false, !(ratio <= WIDEST_RATIO), ratio},
           "the reference's widths add up to", total[0], total[1]);
    return DINN_OK;
}

// Trajectory. A real run of I-Adam would need the interval run's divisors, so it has the audit
// alone.
static dinn_status compare_real_runs(experiment *e, const span *weights) {
    e->stage.kind = STAGE_POINT;
    e->model->precision = DINN_FLOAT64;
    for (size_t run = 0; run < REAL_RUNS && e->s->optimizer != OPTIMIZER_I_ADAM; run++) {
        examples corners = {e->data.rows};
        span *real;
        TRY(draw_rows(&corners.features, e, e->model->input.count, e->data.features));
        TRY(draw_rows(&corners.targets, e, e->model->output.count, e->data.targets));
        TRY(train_on(&real, e, e->a->reference, corners, false));
        for (size_t i = 0; i < e->model->parameter_count; i++) {
            bool inside = weights[i].lower - REAL_RUN_ERROR <= real[i].lower &&
                          real[i].lower <= weights[i].upper + REAL_RUN_ERROR;
            record(e, TOPIC_TRAJECTORY, (verdict){!inside}, "a real run reached", weights[i],
                   real[i]);
        }
    }
    return DINN_OK;
}

static dinn_status make_model(experiment *e) {
    const scenario *s = e->s;
    size_t count = 0;
    while (count < MOST_SIZES && s->sizes[count])
        count++;
    if (!s->stem)
        return model_create(&e->model, s->sizes, count, s->activation, DEFAULT_LEAK);
    stem_layer layers[STEM_LAYERS];
    stem first = {s->input, STEM_LAYERS, memcpy(layers, s->stem, sizeof layers)};
    TRY(stem_lay_out(&first));
    TRY(model_create_bare(&e->model, grid_size(s->input), s->sizes[count - 1]));
    e->model->classifies = s->classifies;
    return model_add_layers(e->model, &first, s->sizes, count - 1, s->activation, DEFAULT_LEAK);
}

static dinn_status run_experiment(experiment *e) {
    const scenario *s = e->s;
    TRY(make_model(e));
    e->model->precision = e->precision;
    model_initialise(e->model, 0.5, draw_below(SIZE_MAX));
    e->stage = stage_defaults(s->kind, s->optimizer);
    e->stage.batch = s->batch;
    e->stage.rate = 1e-4;
    e->stage.width_weight = 0.1;
    e->stage.l1 = e->stage.l2 = 1e-3;
    e->data.rows = STEPS * s->batch - s->batch / 3;
    TRY(draw_rows(&e->data.features, e, e->model->input.count, nullptr));
    TRY(draw_rows(&e->data.targets, e, e->model->output.count, nullptr));
    for (size_t i = 0, n = e->model->output.count; s->classifies && i < e->data.rows * n; i++)
        e->data.targets[i] = span_point(i % n == i / n % n);

    span *weights, *audited;
    TRY(train_on(&weights, e, e->a->subject, e->data, false));
    TRY(train_on(&audited, e, e->a->subject, e->data, true));
    for (size_t i = 0; i < e->model->parameter_count; i++)
        record(e, TOPIC_REPLAY,
               (verdict){!span_is_valid(weights[i]), !planes_are_same(weights[i], audited[i])},
               "call by call", weights[i], audited[i]);
    if (s->kind != STAGE_ENCLOSE || s >= scenarios + SMALL_SCENARIOS)
        return DINN_OK;
    TRY(compare_widths(e, weights));
    return compare_real_runs(e, weights);
}

dinn_status validate_steps(audit *a, dinn_precision precision, bool quick) {
    dinn_status status = DINN_OK;
    for (size_t i = 0; i < (quick ? SMALL_SCENARIOS : COUNT_OF(scenarios)) && status == DINN_OK;
         i++) {
        experiment e = {a, &scenarios[i], precision};
        status = run_experiment(&e);
        dinn_model_free(e.model);
        arena_free(&e.memory);
    }
    return status;
}
