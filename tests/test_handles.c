// The public handles that keep things on a device: tensors and predictors.
#include <string.h>

#include "bounds/methods.h"
#include "fixtures.h"

static size_t count_of(dinn_shape s) { return s.batches * s.rows * s.columns; }

static dinn_tensor *tensor_of(dinn_backend *backend, dinn_precision precision, dinn_shape shape,
                              const span *values) {
    dinn_tensor *t;
    REQUIRE_OK(dinn_tensor_create(&t, backend, precision, shape, values));
    return t;
}

static span *values_of(const dinn_tensor *t) {
    span *values = NEW(span, count_of(dinn_tensor_shape(t)));
    REQUIRE_OK(dinn_tensor_read(values, t));
    return values;
}

enum { BATCHES = 3, M = 5, K = 4, N = 2 };

// max(a * w^T + b, 0), with one w and one row b for all the batches of a.
static void check_layer(dinn_backend *backend, dinn_precision precision, dinn_product product) {
    const dinn_shape shapes[] = {{BATCHES, M, K}, {1, N, K}, {1, 1, N}, {1, 1, 1}, {BATCHES, M, N}};
    dinn_tensor *t[COUNT_OF(shapes)];
    span *given[3];
    number points[3][BATCHES * M * K];
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        t[i] = tensor_of(backend, precision, shapes[i], nullptr);
    for (size_t i = 0; i < 3; i++) {
        given[i] = draw_columns(count_of(shapes[i]), 0.01);
        draw_inside(points[i], given[i], count_of(shapes[i]), true);
        REQUIRE_OK(dinn_tensor_write(t[i], given[i]));
    }
    dinn_tensor_transpose(t[1]);
    REQUIRE_OK(dinn_tensor_matmul(t[4], product, t[0], t[1]));
    REQUIRE_OK(dinn_tensor_apply(t[4], DINN_ADD, t[4], t[2]));
    REQUIRE_OK(dinn_tensor_apply(t[4], DINN_MAX, t[3], t[4]));
    dinn_tensor_transpose(t[4]);
    span *found = values_of(t[4]);
    for (size_t at = 0; at < count_of(shapes[4]); at++) {
        size_t row = at / ((size_t)M * N) * M + at % M, unit = at / M % N;
        number sum = points[2][unit];
        for (size_t i = 0; i < K; i++)
            sum += points[0][row * K + i] * points[1][unit * K + i];
        REQUIRE(holds(found[at], fmaxl(sum, 0)) && width_of(found[at]) < 0.4,
                "element %zu is [%g, %g], for %Lg", at, found[at].lower, found[at].upper, sum);
    }
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        dinn_tensor_free(t[i]);
}

static void tensors_make_a_layer(void **state) {
    FOR_EACH_BACKEND (backend) {
        FOR_EACH_PRECISION (precision) {
            check_layer(backend, precision, DINN_PRODUCT_FAST);
            check_layer(backend, precision, DINN_PRODUCT_EXACT);
        }
    }
}

static void a_tensor_measures_a_subnormal_width(void **state) {
    FOR_EACH_BACKEND (backend) {
        dinn_tensor *t =
            tensor_of(backend, DINN_FLOAT64, (dinn_shape){1, 1, 1}, &(span){0, 0x1p-1060});
        span held = *values_of(t);
        REQUIRE_OK(dinn_tensor_apply(t, DINN_WIDTH, t, nullptr));
        REQUIRE(holds(*values_of(t), width_of(held)), "on %s", backend->info.variant);
        dinn_tensor_free(t);
    }
}

// cuBLAS is probed at each new shape.
static void cancelling_is_not_taken_for_a_failed_probe(void **state) {
    static const int cancel = 1;
    size_t side = large_side(97, 3, 517);
    FOR_EACH_BACKEND (backend) {
        dinn_tensor *a = tensor_of(backend, DINN_FLOAT32, (dinn_shape){1, side, side}, nullptr),
                    *out = tensor_of(backend, DINN_FLOAT32, (dinn_shape){1, side, side}, nullptr);
        backend->cancel = &cancel;
        REQUIRE_OK(dinn_tensor_matmul(out, DINN_PRODUCT_FAST, a, a));
        assert_int_equal(dinn_tensor_read(NEW(span, side * side), out), DINN_STOPPED);
        backend->cancel = nullptr;
        REQUIRE(holds(*values_of(out), 0) && !*backend->note, "%s", backend->note);
        dinn_tensor_free(a);
        dinn_tensor_free(out);
    }
}

#define REFUSED(call, words)                                                                       \
    REQUIRE((call) == DINN_BAD_INPUT && strstr(dinn_last_error(), words), "%s", dinn_last_error())

static void tensors_that_do_not_fit_are_refused(void **state) {
    dinn_backend *backend = backends[0];
    span ones[] = {{1, 1}, {1, 1}, {1, 1}, {1, 1}};
    dinn_tensor *square = tensor_of(backend, DINN_FLOAT32, (dinn_shape){1, 2, 2}, ones),
                *row = tensor_of(backend, DINN_FLOAT32, (dinn_shape){1, 1, 2}, ones),
                *wide = tensor_of(backend, DINN_FLOAT64, (dinn_shape){1, 2, 2}, ones),
                *out = tensor_of(backend, DINN_FLOAT32, (dinn_shape){1, 2, 2}, ones),
                *none = nullptr;
    REFUSED(dinn_tensor_matmul(out, DINN_PRODUCT_FAST, square, row),
            "b is 1 x 1 x 2, where 1 x 2 x 2");
    REFUSED(dinn_tensor_matmul(out, DINN_PRODUCT_FAST, row, square), "a is 1 x 1 x 2");
    REFUSED(dinn_tensor_matmul(out, DINN_PRODUCT_FAST, square, out), "one of its factors");
    REFUSED(dinn_tensor_matmul(out, DINN_PRODUCT_FAST, square, wide), "precision");
    REFUSED(dinn_tensor_apply(row, DINN_EXP, square, nullptr), "where 1 x 1 x 2");
    REFUSED(dinn_tensor_apply(out, DINN_ADD, square, nullptr), "b is missing");
    REFUSED(dinn_tensor_write(out, (span[]){{0, 0}, {0, 0}, {0, 0}, {2, 1}}), "values[3]");
    REFUSED(dinn_tensor_create(&none, backend, DINN_FLOAT32, (dinn_shape){1, 0, 2}, nullptr),
            "sizes");
    REFUSED(dinn_tensor_create(&none, backend, DINN_FLOAT32, (dinn_shape){SIZE_MAX / 2 + 2, 2, 1},
                               nullptr),
            "sizes");
    assert_null(none);
    assert_memory_equal(values_of(out), ones, sizeof ones);
    dinn_tensor_free(square);
    dinn_tensor_free(row);
    dinn_tensor_free(wide);
    dinn_tensor_free(out);
}

// The calls have more and fewer rows than those before, and more and fewer inputs that are exact.
static void check_predictor(dinn_backend *backend, const dinn_model *model, dinn_method method) {
    static const size_t calls[][2] = {{1, 1}, {1, 3}, {1, 0}, {9, 2}, {2, 2}, {1, 3}};
    dinn_predict_options options = {model->precision, .method = method};
    predictor afresh = {backend, model, options};
    dinn_predictor *kept;
    REQUIRE_OK(dinn_predictor_open(&kept, backend, model, &options));
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        size_t rows = calls[i][0], count = rows * TARGETS;
        span *x = draw_columns(rows * FEATURES, 0.05), *found = NEW(span, 2 * count);
        double *mid = NEW(double, 2 * count);
        for (size_t at = 0; at < rows * FEATURES; at++)
            x[at].upper = (at + i) % FEATURES < calls[i][1] ? x[at].upper : x[at].lower;
        set_caller_mode((int)i % CALLER_MODES);
        REQUIRE_OK(dinn_predictor_bounds(found, kept, x, rows));
        REQUIRE_OK(dinn_predictor_mid(mid, kept, x, rows));
        assert_true(is_in_caller_mode((int)i % CALLER_MODES));
        set_caller_mode(0);
        REQUIRE_OK(enclose_rows((enclosures){found + count}, &afresh, x, rows));
        REQUIRE_OK(midpoint_outputs(mid + count, &afresh, x, rows));
        assert_memory_equal(found, found + count, count * sizeof *found);
        assert_memory_equal(mid, mid + count, count * sizeof *mid);
    }
    dinn_predictor_close(kept);
}

static void a_predictor_gives_what_a_first_call_would(void **state) {
    dinn_model *model = draw_model(ACTIVATION_RELU, DINN_FLOAT32);
    FOR_EACH_BACKEND (backend) {
        check_predictor(backend, model, DINN_METHOD_BOX);
        check_predictor(backend, model, DINN_METHOD_AFFINE);
    }
    dinn_model_free(model);
}

static void a_predictor_refuses_what_is_no_interval(void **state) {
    dinn_model *model = draw_model(ACTIVATION_RELU, DINN_FLOAT32);
    REQUIRE_OK(dinn_model_rename(model, false, (const char *[]){"a", "b", "c"}, FEATURES));
    dinn_predictor *kept;
    span out[TARGETS];
    REFUSED(
        dinn_predictor_open(&kept, backends[0], model, &(dinn_predict_options){.explain = true}),
        "shares");
    REFUSED(dinn_predictor_open(&kept, backends[0], model, &(dinn_predict_options){7}),
            "precision");
    REQUIRE_OK(dinn_predictor_open(&kept, backends[0], model,
                                   &(dinn_predict_options){.method = DINN_METHOD_BOX}));
    REFUSED(dinn_predictor_bounds(out, kept, (span[]){{0, 0}, {1, 0}, {0, 0}}, 1), "feature b");
    REFUSED(dinn_predictor_bounds(out, kept, (span[]){{0, 0}, {0, 0}, {NAN, 0}}, 1), "feature c");
    span shared[FEATURES] = {0};
    REFUSED(dinn_predictor_bounds(shared, kept, shared, 1), "take the place");
    REFUSED(dinn_predictor_band(out, kept, (span[FEATURES]){0}, 1), "no band");
    REQUIRE_OK(dinn_predictor_bounds(out, kept, (span[]){{0, 0}, {0, 0}, {0, INFINITY}}, 1));
    assert_true(isinf(width_of(out[0])));
    dinn_predictor_close(kept);
    dinn_model_free(model);
}

int main(void) {
    RUN_TESTS(TEST(tensors_make_a_layer), TEST(a_tensor_measures_a_subnormal_width),
              TEST(cancelling_is_not_taken_for_a_failed_probe),
              TEST(tensors_that_do_not_fit_are_refused),
              TEST(a_predictor_gives_what_a_first_call_would),
              TEST(a_predictor_refuses_what_is_no_interval));
}
