// The Enclosure guarantee of whole networks, and the allowance for floating-point evaluation.
#include <float.h>
#include <string.h>

#include "bounds/methods.h"
#include "fixtures.h"

typedef struct {
    dinn_backend *backend;
    dinn_predict_options options;
} setup;

static span *bounds_of(setup s, const dinn_model *model, const span *features, size_t rows) {
    span *bounds = NEW(span, rows * model->output.count);
    REQUIRE_OK(enclose_rows((enclosures){bounds}, &(predictor){s.backend, model, s.options},
                            features, rows));
    return bounds;
}

// Calls `check` with each backend, precision and product, and with each method in turn.
static void for_each_setup(bool real_arithmetic, void (*check)(setup s)) {
    static const dinn_method methods[] = {DINN_METHOD_BOX,  DINN_METHOD_BOX,    DINN_METHOD_BOX,
                                          DINN_METHOD_BOX,  DINN_METHOD_AFFINE, DINN_METHOD_AFFINE,
                                          DINN_METHOD_TIGHT};
    FOR_EACH_BACKEND (backend) {
        for (unsigned i = 0; i < COUNT_OF(methods); i++)
            check((setup){backend,
                          {i % 2, i / 2 % 2 && i < 4, real_arithmetic, methods[i], .budget = 4}});
    }
}

static void check_exact_outputs(setup s, activation_id activation, double radius,
                                double width_limit) {
    enum { ROWS = 530 };
    size_t rows = s.options.method == DINN_METHOD_BOX ? ROWS : ROWS / 8;
    dinn_model *model = draw_model(activation, s.options.precision);
    span *features = draw_columns((size_t)ROWS * FEATURES, radius), weights[MOST_PARAMETERS];
    for (size_t i = 0; i < model->parameter_count; i++) {
        model->parameters[model->parameter_count + i] = radius / 8;
        weights[i] = (span){model->parameters[i] - radius / 8, model->parameters[i] + radius / 8};
    }
    span *bounds = bounds_of(s, model, features, rows);
    real_network net = {.model = model};
    for (size_t trial = 0; trial < 4 * rows; trial++) {
        size_t row = trial / 4;
        number x[FEATURES], y[TARGETS];
        draw_inside(net.w, weights, model->parameter_count, trial % 4);
        draw_inside(x, features + row * FEATURES, FEATURES, trial % 4);
        real_predict(y, &net, x);
        for (size_t t = 0; t < TARGETS; t++) {
            span b = bounds[row * TARGETS + t];
            REQUIRE(holds(b, y[t]) && width_of(b) < width_limit,
                    "%s, activation %d: %La and [%a, %a]", s.backend->info.variant, activation,
                    y[t], b.lower, b.upper);
        }
    }
    dinn_model_free(model);
}

static void check_each_activation(setup s) {
    for (activation_id activation = 0; activation < ACTIVATION_COUNT; activation++) {
        check_exact_outputs(s, activation, 0x1p-7, 0.3);
        check_exact_outputs(s, activation, 0, 1500 * number_formats[s.options.precision].roundoff);
    }
}

static void exact_outputs_are_enclosed(void **state) {
    for_each_setup(true, check_each_activation);
    for_each_setup(false, check_each_activation);
}

static dinn_model *float32_model(const size_t *sizes, size_t count, activation_id activation) {
    dinn_model *model;
    REQUIRE_OK(model_create(&model, sizes, count, activation, 0.25));
    for (size_t i = 0; i < model->weight_count; i++)
        model->parameters[i] = 1;
    return model;
}

// Adding 1 and many terms too small to move it gives 1 in one order and not in another.
static void check_orders(setup s) {
    enum { TERMS = 200 };
    for (int bias = 0; bias < 2; bias++) {
        dinn_model *model = float32_model((size_t[]){TERMS, 1}, 2, ACTIVATION_IDENTITY);
        span x[TERMS];
        float forward = (float)bias, backward = 0;
        model->parameters[TERMS] = bias;
        for (size_t i = 0; i < TERMS; i++)
            x[i] = span_point(i == 0 && !bias ? 1 : 0x1.fp-25);
        for (size_t i = 0; i < TERMS; i++) {
            forward += (float)x[i].lower;
            backward += (float)x[TERMS - 1 - i].lower;
        }
        backward += (float)bias;
        span bounds = *bounds_of(s, model, x, 1);
        assert_true(forward == 1 && backward > 1 && holds(bounds, forward) &&
                    holds(bounds, backward));
        dinn_model_free(model);
    }
}

// A chain of single units, with these two weights.
static dinn_model *chain(activation_id activation, double first, double second) {
    dinn_model *model = float32_model((size_t[]){1, 1, 1}, 3, activation);
    model->parameters[0] = first;
    model->parameters[1] = second;
    return model;
}

// Frees the model.
static span chain_bounds(setup s, dinn_model *model, double x) {
    span bounds = *bounds_of(s, model, &(span){x, x}, 1);
    dinn_model_free(model);
    return bounds;
}

// A float32 evaluation loses a product, an input or a leak, which the second layer would have made
// large.
static void check_underflow(setup s) {
    span lost = {0, 0x1p-60};
    assert_true(
        contains(chain_bounds(s, chain(ACTIVATION_RELU, 0x1p-100, 0x1p100), 0x1p-60), lost));
    assert_true(contains(chain_bounds(s, chain(ACTIVATION_RELU, 0x1p100, 1), 0x1p-160), lost));
    dinn_model *leaky = chain(ACTIVATION_LEAKY_RELU, 1, -0x1p100);
    leaky->layers[0].leak = 0x1p-80;
    assert_true(contains(chain_bounds(s, leaky, -0x1p-80), lost));
}

// The exact outputs are finite, but a float32 evaluation overflows on the way.
static void check_overflow(setup s) {
    const double huge = 0x1.8p127;
    dinn_model *model = float32_model((size_t[]){3, 1}, 2, ACTIVATION_TANH);
    model->layers[0].activation = ACTIVATION_TANH;
    span x[] = {{huge, huge}, {-huge, -huge}, {huge, huge}};
    assert_true(bounds_of(s, model, x, 1)->upper == INFINITY);
    dinn_model_free(model);
    assert_true(chain_bounds(s, chain(ACTIVATION_RELU, 4, 0), huge).upper == INFINITY);

    model = chain(ACTIVATION_RELU, 1, 1);
    model->input.shift[0] = -huge;
    model->input.scale[0] = huge;
    assert_true(chain_bounds(s, model, huge).upper == INFINITY);
    model = chain(ACTIVATION_RELU, 1, 1);
    model->output.shift[0] = -huge;
    model->output.scale[0] = huge;
    assert_true(chain_bounds(s, model, 2).upper == INFINITY);
}

static void floating_point_evaluations_are_enclosed(void **state) {
    for_each_setup(false, check_orders);
    for_each_setup(false, check_underflow);
    for_each_setup(false, check_overflow);
}

// One unit in each layer, where every rounding that docs/guarantees.md allows errs the same way.
static number worst_output(const dinn_model *model, number x) {
    const number u = FLT_EPSILON / 2, up = 1 + u, down = 1 - u, sum = 1 / (1 - 2 * u);
    const double *p = model->parameters;
    number a = (x * up - model->input.shift[0] * down) * up / (model->input.scale[0] * down) * up;
    a = (p[0] * a + p[2]) * sum;
    const known_activation *f = known(model->layers[0].activation);
    a = f->value(a, 0) * (1 + f->relative_error * u) + f->absolute_error * u;
    a = (p[1] * a + p[3]) * sum;
    return (a * model->output.scale[0] * up * up + model->output.shift[0] * up) * up;
}

// Computed in float64, whose own rounding is too small to stand in for any part of the allowance.
static void the_allowance_is_just_the_documented_one(void **state) {
    for (activation_id activation = 0; activation < ACTIVATION_COUNT; activation++) {
        dinn_model *model = float32_model((size_t[]){1, 1, 1}, 3, activation);
        memcpy(model->parameters, (double[]){0.5, 1.5, 0.25, 0.75}, 4 * sizeof(double));
        model->input.shift[0] = model->output.shift[0] = 0.5;
        model->input.scale[0] = model->output.scale[0] = 1.25;
        span x = span_point(2);
        for (dinn_method method = DINN_METHOD_BOX; method <= DINN_METHOD_TIGHT; method++) {
            double upper =
                bounds_of((setup){reference, {DINN_FLOAT64, .method = method}}, model, &x, 1)
                    ->upper;
            assert_true(upper >= worst_output(model, 2) && upper < worst_output(model, 2) + 1e-13);
            setup real = {reference, {DINN_FLOAT64, .real_arithmetic = true, .method = method}};
            assert_true(width_of(*bounds_of(real, model, &x, 1)) < 1e-13);
        }
        dinn_model_free(model);
    }
}

int main(void) {
    RUN_TESTS(TEST(the_allowance_is_just_the_documented_one),
              TEST(floating_point_evaluations_are_enclosed), TEST(exact_outputs_are_enclosed));
}
