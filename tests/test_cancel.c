// A call that is cancelled at any of its waits for the device says so, and leaves all in working
// order.
#include <string.h>
#include <unistd.h>

#include "fixtures.h"

enum { ROWS = 60 };

static volatile int cancel;
static size_t waits, fatal_wait; // 0 for none
static backend_ops counting_ops;
static dinn_status (*finish)(dinn_backend *backend);
static dinn_backend *backend;

static dinn_status count_and_finish(dinn_backend *waiting) {
    cancel = cancel || ++waits == fatal_wait;
    return finish(waiting);
}

static dinn_recipe *recipe;
static dinn_data *data;
static dinn_model *model;
static dinn_predictor *kept;

static void set_up(const char *kind, const char *stages) {
    double x[ROWS][3];
    for (size_t i = 0; i < ROWS; i++) {
        x[i][0] = draw_between(-1, 1);
        x[i][1] = draw_between(-1, 1);
        x[i][2] = x[i][0] - x[i][1] * x[i][1];
    }
    dinn_column columns[] = {
        {"a", &x[0][0], .stride = 3}, {"b", &x[0][1], .stride = 3}, {"y", &x[0][2], .stride = 3}};
    const char *settings[] = {kind, stages, "data={targets: y, uncertainty: {tolerance: 0.01}}",
                              "cv.folds=2"};
    const char *name = getenv("DINN_TEST_BACKEND");
    REQUIRE_OK(dinn_backend_open(
        &backend, &(dinn_backend_options){name ? name : "cpu", .threads = 1, .cancel = &cancel}));
    counting_ops = *backend->ops;
    finish = counting_ops.finish;
    counting_ops.finish = count_and_finish;
    backend->ops = &counting_ops;
    REQUIRE_OK(dinn_recipe_read(&recipe, nullptr, settings, COUNT_OF(settings)));
    REQUIRE_OK(dinn_data_copy(&data, recipe, &(dinn_table){ROWS, 3, columns}));
    REQUIRE_OK(dinn_train(&model, backend, recipe, data, nullptr));
    REQUIRE_OK(dinn_predictor_open(&kept, backend, model, nullptr));
}

static void tear_down(void) {
    assert_null(dinn_backend_describe(backend).note);
    dinn_predictor_close(kept);
    dinn_model_free(model);
    dinn_data_free(data);
    dinn_recipe_free(recipe);
    dinn_backend_close(backend);
}

// Each gives a number that depends on all its work.
static dinn_status train_it(double *result) {
    dinn_model *trained = nullptr;
    dinn_status status = dinn_train(&trained, backend, recipe, data, nullptr);
    assert_true(!trained == (status != DINN_OK));
    *result = !trained           ? 0
              : trained->process ? (double)strlen(dinn_model_summary(trained))
                                 : trained->parameters[0];
    dinn_model_free(trained);
    return status;
}

static dinn_status evaluate_it(double *result) {
    dinn_totals *totals = nullptr;
    dinn_predict_options options = {.method = DINN_METHOD_TIGHT, .budget = 6, .attained = true};
    dinn_status status = dinn_evaluate(&totals, backend, model, data, &options);
    *result = totals ? totals->widths->width : 0;
    dinn_totals_free(totals);
    return status;
}

static dinn_status bound_a_row(double *result) {
    span bound = {0};
    dinn_status status = dinn_predictor_bounds(&bound, kept, (span[]){{0, 0.1}, {0.5, 0.6}}, 1);
    *result = width_of(bound);
    return status;
}

static dinn_status cross_validate_it(double *result) {
    char *json = nullptr;
    dinn_status status = dinn_cross_validate(&json, nullptr, backend, recipe, data, nullptr);
    *result = json ? strtod(strchr(strstr(json, "midpoint_mse"), ':') + 1, nullptr) : 0;
    free(json);
    return status;
}

static void cancel_throughout(dinn_status (*call)(double *result), size_t tries) {
    double first, again;
    REQUIRE_OK(call(&first));
    waits = 0;
    REQUIRE_OK(call(&first));
    // A last wait that follows the last copy is too late.
    for (size_t total = waits, step = total / tries + 1, at = 1; at < total; at += step) {
        waits = 0;
        fatal_wait = at;
        dinn_status status = call(&again);
        REQUIRE(status == DINN_STOPPED && waits < at + 8,
                "at wait %zu of %zu, status %d after %zu: %s", at, total, status, waits,
                dinn_last_error());
        cancel = 0;
    }
    fatal_wait = 0;
    REQUIRE_OK(call(&again));
    REQUIRE(first == again && first != 0, "%a, and then %a", first, again);
}

static void networks_can_be_cancelled(void **state) {
    set_up("model.hidden=4", "stages=[{kind: bounds, epochs: 3, rate: 0.05, l2: 0, width_weight: "
                             "0.1}, {kind: settle}, {kind: enclose, epochs: 2}]");
    cancel_throughout(train_it, 200);
    cancel_throughout(evaluate_it, 100);
    cancel_throughout(bound_a_row, 100);
    cancel_throughout(cross_validate_it, 60);
    tear_down();
}

static void trials_and_calibration_can_be_cancelled(void **state) {
    set_up("model.hidden=2", "stages=[{kind: bounds, epochs: 2}, {kind: calibrate, share: 0.3}]");
    cancel_throughout(train_it, 12);
    tear_down();
}

static void a_process_can_be_cancelled(void **state) {
    set_up("model.kind=gaussian_process", "stages=[{kind: fit}]");
    cancel_throughout(evaluate_it, 40);
    dinn_model *none = nullptr;
    cancel = 1;
    assert_int_equal(dinn_train(&none, backend, recipe, data, nullptr), DINN_STOPPED);
    cancel = 0;
    tear_down();
}

static void a_cancelled_search_saves_no_trial(void **state) {
    char *json = nullptr, folder[] = "trials-XXXXXX";
    dinn_recipe *ranged;
    const char *settings[] = {"data.targets=y", "stages=[{kind: point, epochs: 3}]",
                              "search={trials: 2, ranges: {stages.0.rate: {log: [0.01, 0.02]}}}"};
    set_up("model.hidden=4", settings[1]);
    REQUIRE_OK(dinn_recipe_read(&ranged, nullptr, settings, COUNT_OF(settings)));
    assert_non_null(mkdtemp(folder));
    cancel = 1;
    assert_int_equal(dinn_search(&json, &(dinn_search_options){"best.yaml", folder}, backend,
                                 ranged, data, nullptr),
                     DINN_STOPPED);
    cancel = 0;
    assert_int_equal(rmdir(folder), 0);
    dinn_recipe_free(ranged);
    tear_down();
}

static void copies_of_a_backend_and_validation_heed_the_flag(void **state) {
    char *json = nullptr;
    dinn_validation *report;
    dinn_backend *two;
    dinn_backend_options options = {"cpu", .threads = 2, .cancel = &cancel};
    set_up("model.hidden=4", "stages=[{kind: point, epochs: 3}]");
    cancel = 1;
    REQUIRE_OK(dinn_backend_open(&two, &options));
    assert_int_equal(dinn_cross_validate(&json, nullptr, two, recipe, data, nullptr), DINN_STOPPED);
    assert_int_equal(dinn_validate(&report, &options, true), DINN_STOPPED);
    cancel = 0;
    dinn_backend_close(two);
    tear_down();
}

int main(void) {
    RUN_TESTS(TEST(networks_can_be_cancelled), TEST(trials_and_calibration_can_be_cancelled),
              TEST(a_process_can_be_cancelled), TEST(a_cancelled_search_saves_no_trial),
              TEST(copies_of_a_backend_and_validation_heed_the_flag));
}
