// The Trajectory guarantee: real training runs stay inside the interval weights at every step.
#include "base/random.h"
#include "fixtures.h"
#include "train/stepper.h"

enum { ROWS = 13, BATCH_ROWS = 5, EPOCHS = 4, RUNS = 12 };
// The weights start between -0.6 and 0.6, so intervals this wide would hold any run.
constexpr double VACUOUS_WIDTH = 0.5;

typedef struct {
    real_network net;
    number x[ROWS * FEATURES], y[ROWS * TARGETS], epoch_loss;
} real_run;

typedef struct {
    dinn_backend *backend;
    dinn_model *model;
    stage_settings stage;
    dinn_product product;
    examples data;
    double slack; // for the rounding of plain steps, relative and absolute; 0 for intervals
} scenario;

static scenario draw_scenario(dinn_backend *backend, stage_kind kind, optimizer_kind rule,
                              activation_id activation, dinn_precision precision, double radius) {
    scenario s = {backend, draw_model(activation, precision), stage_defaults(kind, rule),
                  draw_below(2)};
    s.data = (examples){ROWS, .features = draw_columns((size_t)ROWS * FEATURES, radius),
                        .targets = draw_columns((size_t)ROWS * TARGETS, radius)};
    s.stage.batch = BATCH_ROWS;
    s.stage.epochs = EPOCHS;
    s.stage.schedule = RATE_COSINE;
    s.stage.rate = rule == OPTIMIZER_SGD ? 1e-2 : 2e-3;
    s.stage.eps = 0.05;
    s.stage.clip = draw_below(2) ? 0.2 : INFINITY;
    s.stage.l1 = draw_below(2) ? 0.02 : 0;
    s.stage.l2 = draw_below(2) ? 0.5 : 0;
    s.stage.weight_radius = draw_below(2) ? radius / 10 : 0;
    return s;
}

static void start_run(real_run *run, const scenario *s, bool corner) {
    *run = (real_run){.net.model = s->model};
    draw_inside(run->x, s->data.features, COUNT_OF(run->x), corner);
    draw_inside(run->y, s->data.targets, COUNT_OF(run->y), corner);
    span offset = {-s->stage.weight_radius, s->stage.weight_radius};
    for (size_t i = 0; i < s->model->parameter_count; i++) {
        draw_inside(&run->net.w[i], &offset, 1, corner);
        run->net.w[i] += s->model->parameters[i];
    }
}

static void require_inside(const scenario *s, const char *what, span bounds, number x) {
    REQUIRE(holds(span_loosen(bounds, s->slack, s->slack), x),
            "%s, %s, precision %d, activation %d: %s %La is outside [%a, %a]",
            s->backend->info.variant, optimizer_names[s->stage.optimizer], s->model->precision,
            s->model->layers[0].activation, what, x, bounds.lower, bounds.upper);
}

// Takes one step in the engine and in every run. Returns the widest weight's width.
static double step_together(const scenario *s, stepper *engine, real_run *runs, const size_t *order,
                            double rate) {
    span w[MOST_PARAMETERS], g[MOST_PARAMETERS], v[MOST_PARAMETERS];
    size_t first = engine->step * BATCH_ROWS,
           batch = first + BATCH_ROWS > ROWS ? ROWS - first : BATCH_ROWS;
    bool gives_v = engine->optimizer.rule == MAP_I_ADAM;
    stepper_step(engine);
    if (gives_v)
        pool_read(engine->pool, v, engine->optimizer.v);
    pool_read(engine->pool, g, engine->gradients);
    REQUIRE_OK(pool_read(engine->pool, w, engine->net.parameters));
    double widest = 0;
    for (real_run *run = runs; run < runs + RUNS; run++) {
        run->epoch_loss += real_loss(&run->net, batch, order + first, run->x, run->y);
        real_update(&run->net, &s->stage, rate, gives_v ? v : nullptr);
        for (size_t i = 0; i < s->model->parameter_count; i++) {
            require_inside(s, "a gradient", g[i], run->net.gradient[i]);
            require_inside(s, "a weight", w[i], run->net.w[i]);
            widest = fmax(widest, width_of(w[i]));
            // With exact data, I-Adam's v must be Adam's.
            if (gives_v && run->net.steps == 1 && width_of(g[i]) < 1e-12 && s->stage.l1 == 0)
                assert_true(fabs(sqrt(v[i].lower / (1 - s->stage.beta2)) -
                                 fmin(fabs(g[i].lower), s->stage.clip)) < 1e-9);
        }
    }
    return widest;
}

static void open_stepper(stepper *engine, tensor_pool *pool, const scenario *s) {
    stepper_task task = {s->model, &s->stage, s->product};
    REQUIRE_OK(row_set_over(&task.rows, &pool->host, s->data, FEATURES, TARGETS));
    REQUIRE_OK(stepper_open(engine, pool, task));
}

static double follow(scenario s) {
    static real_run runs[RUNS];
    for (size_t r = 0; r < RUNS; r++)
        start_run(&runs[r], &s, r % 3 != 0);
    tensor_pool pool = {.backend = s.backend};
    stepper engine;
    open_stepper(&engine, &pool, &s);
    double widest = 0;
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        size_t order[ROWS];
        span loss;
        bool frozen;
        double rate = scheduled_rate(&s.stage, epoch);
        random_permutation(order, ROWS, random_bits(0, epoch));
        REQUIRE_OK(stepper_begin_epoch(&engine, rate));
        for (size_t step = 0; step < engine.steps; step++)
            widest = step_together(&s, &engine, runs, order, rate);
        REQUIRE_OK(stepper_end_epoch(&engine, &loss, &frozen));
        assert_false(frozen);
        for (real_run *run = runs; run < runs + RUNS; run++) {
            require_inside(&s, "an epoch's loss", loss, run->epoch_loss / (number)engine.steps);
            run->epoch_loss = 0;
        }
    }
    pool_free(&pool);
    dinn_model_free(s.model);
    return widest;
}

// Calls `check` with each backend, optimizer and activation.
static void for_each_scenario(stage_kind kind, dinn_precision precision, double radius,
                              void (*check)(scenario s)) {
    FOR_EACH_BACKEND (backend) {
        for (optimizer_kind rule = OPTIMIZER_SGD; rule <= OPTIMIZER_I_ADAM; rule++) {
            for (activation_id activation = 0; activation < ACTIVATION_COUNT; activation++)
                check(draw_scenario(backend, kind, rule, activation, precision, radius));
        }
    }
}

static void check_informative(scenario s) { assert_true(follow(s) < VACUOUS_WIDTH); }

static void real_runs_stay_inside(void **state) {
    FOR_EACH_PRECISION (precision) {
        for_each_scenario(STAGE_ENCLOSE, precision, 0.01, check_informative);
    }
}

static void check_only_rounding(scenario s) {
    double limit = s.model->precision == DINN_FLOAT32 ? 1e-4 : 1e-12;
    assert_true(follow(s) < limit);
}

static void with_exact_data_only_rounding_widens(void **state) {
    FOR_EACH_PRECISION (precision) {
        for_each_scenario(STAGE_ENCLOSE, precision, 0, check_only_rounding);
    }
}

static void check_point(scenario s) {
    s.slack = s.model->precision == DINN_FLOAT32 ? 1e-5 : 1e-13;
    assert_true(follow(s) == 0);
}

static void the_point_stage_is_ordinary_training(void **state) {
    FOR_EACH_PRECISION (precision) {
        for_each_scenario(STAGE_POINT, precision, 0, check_point);
    }
}

// A unit whose weights and bias are all exactly 0 sits on its kink, and on that of L1.
static void check_kinks(scenario s) {
    const layer *l = &s.model->layers[0];
    for (size_t i = 0; i < l->inputs; i++)
        s.model->parameters[l->weights + i] = 0;
    s.model->parameters[l->biases] = 0;
    s.stage.l1 = 0.02;
    s.product = DINN_PRODUCT_EXACT;
    assert_true(follow(s) < VACUOUS_WIDTH);
}

static void every_subgradient_at_a_kink_is_enclosed(void **state) {
    for_each_scenario(STAGE_ENCLOSE, DINN_FLOAT64, 0, check_kinks);
}

static void open_for_one_step(stepper *engine, tensor_pool *pool, scenario *s, size_t order[ROWS]) {
    s->stage.batch = ROWS;
    random_permutation(order, ROWS, random_bits(0, 0));
    open_stepper(engine, pool, s);
    REQUIRE_OK(stepper_begin_epoch(engine, s->stage.rate));
}

static void check_finite_differences(scenario s) {
    static real_run run;
    tensor_pool pool = {.backend = s.backend};
    stepper engine;
    size_t order[ROWS];
    span g[MOST_PARAMETERS];
    start_run(&run, &s, true);
    open_for_one_step(&engine, &pool, &s, order);
    stepper_step(&engine);
    REQUIRE_OK(pool_read(&pool, g, engine.gradients));
    for (size_t i = 0; i < s.model->parameter_count; i++) {
        number h = 1e-7L, w = run.net.w[i];
        run.net.w[i] = w + h;
        number above = real_loss(&run.net, ROWS, order, run.x, run.y);
        run.net.w[i] = w - h;
        number difference = (above - real_loss(&run.net, ROWS, order, run.x, run.y)) / (2 * h);
        run.net.w[i] = w;
        assert_true(fabsl(g[i].lower - difference) < 1e-9 && fabsl(g[i].upper - difference) < 1e-9);
    }
    pool_free(&pool);
    dinn_model_free(s.model);
}

static void gradients_of_exact_data_match_finite_differences(void **state) {
    for_each_scenario(STAGE_ENCLOSE, DINN_FLOAT64, 0, check_finite_differences);
}

// The loss of `bounds` at the given weights, through boxes in long double.
static number box_loss(const scenario *s, const number *w) {
    const dinn_model *model = s->model;
    number loss = 0;
    for (size_t row = 0; row < ROWS; row++) {
        real_box x[FEATURES], point[FEATURES], out[TARGETS], point_out[TARGETS];
        for (size_t i = 0; i < FEATURES; i++) {
            span given = s->data.features[row * FEATURES + i];
            x[i] = (real_box){given.lower, given.upper};
            point[i].lower = point[i].upper = (x[i].lower + x[i].upper) / 2;
        }
        real_predict_box(out, model, w, x);
        real_predict_box(point_out, model, w, point);
        for (size_t t = 0; t < TARGETS; t++) {
            span y = s->data.targets[row * TARGETS + t];
            number ranges = s->stage.fits_ranges, mid = ((number)y.lower + y.upper) / 2;
            number radius = (out[t].upper - out[t].lower - ranges * width_of(y)) / 2;
            loss += (powl(point_out[t].lower - mid, 2) + s->stage.width_weight * radius * radius +
                     ranges * powl((out[t].lower + out[t].upper) / 2 - mid, 2)) /
                    powl(model->output.scale[t], 2);
        }
    }
    return loss / (2 * ROWS);
}

static void check_box_gradient(scenario s) {
    tensor_pool pool = {.backend = s.backend};
    stepper engine;
    size_t order[ROWS];
    span g[MOST_PARAMETERS];
    number w[MOST_PARAMETERS] = {0}, h = 1e-8L;
    s.stage.weight_radius = 0;
    s.stage.width_weight = 0.7;
    s.stage.fits_ranges = s.stage.optimizer % 2;
    open_for_one_step(&engine, &pool, &s, order);
    stepper_step(&engine);
    REQUIRE_OK(pool_read(&pool, g, engine.gradients));
    for (size_t i = 0; i < s.model->parameter_count; i++)
        w[i] = s.model->parameters[i];
    for (size_t i = 0; i < s.model->parameter_count; i++) {
        w[i] += h;
        number above = box_loss(&s, w);
        w[i] -= 2 * h;
        assert_true(fabsl(g[i].lower - (above - box_loss(&s, w)) / (2 * h)) < 1e-8);
        w[i] += h;
    }
    pool_free(&pool);
    dinn_model_free(s.model);
}

static void gradients_through_boxes_match_finite_differences(void **state) {
    for_each_scenario(STAGE_BOUNDS, DINN_FLOAT64, 0.2, check_box_gradient);
}

static void check_freezing(scenario s) {
    tensor_pool pool = {.backend = s.backend};
    stepper engine;
    size_t order[ROWS];
    span w[MOST_PARAMETERS], loss;
    bool frozen;
    s.model->output.scale[0] = 1e-30;
    open_for_one_step(&engine, &pool, &s, order);
    stepper_step(&engine);
    REQUIRE_OK(stepper_end_epoch(&engine, &loss, &frozen));
    REQUIRE_OK(pool_read(&pool, w, engine.net.parameters));
    assert_true(frozen && loss.upper == INFINITY);
    for (size_t i = 0; i < s.model->parameter_count; i++)
        assert_true(contains(span_point(s.model->parameters[i]), w[i]));
    pool_free(&pool);
    dinn_model_free(s.model);
}

static void a_runaway_loss_freezes_the_weights(void **state) {
    for_each_scenario(STAGE_POINT, DINN_FLOAT32, 0, check_freezing);
    for_each_scenario(STAGE_ENCLOSE, DINN_FLOAT32, 0, check_freezing);
}

int main(void) {
    RUN_TESTS(TEST(real_runs_stay_inside), TEST(with_exact_data_only_rounding_widens),
              TEST(the_point_stage_is_ordinary_training),
              TEST(every_subgradient_at_a_kink_is_enclosed),
              TEST(gradients_of_exact_data_match_finite_differences),
              TEST(gradients_through_boxes_match_finite_differences),
              TEST(a_runaway_loss_freezes_the_weights));
}
