// Each term that bounds/real_forms.c adds, on a network whose bound is wrong without it.
#include "bounds/crew.h"
#include "bounds/methods.h"
#include "bounds/real_forms.h"
#include "fixtures.h"

enum { MOST_INPUTS = 256 };

// Only a last layer with an activation takes its bounds from the forms.
static dinn_model *two_layers(size_t inputs, size_t hidden, double first, double second) {
    dinn_model *model;
    REQUIRE_OK(model_create(&model, (size_t[]){inputs, hidden, 1}, 3, ACTIVATION_IDENTITY, 0));
    model->layers[1].activation = ACTIVATION_RELU;
    for (size_t i = 0; i < inputs * hidden; i++)
        model->parameters[model->layers[0].weights + i] = first;
    for (size_t i = 0; i < hidden; i++)
        model->parameters[model->layers[1].weights + i] = second;
    return model;
}

static predictor affine_predictor(dinn_backend *backend, const dinn_model *model,
                                  dinn_precision precision) {
    return (predictor){
        backend, model, {precision, .real_arithmetic = true, .method = DINN_METHOD_AFFINE}};
}

// Each input lies within `radius` of 0. A row before that one gives each a symbol.
static void require_reaches(dinn_model *model, dinn_precision precision, double radius,
                            double largest) {
    size_t inputs = model->input.count;
    span boxes[2 * MOST_INPUTS], bounds[2];
    for (size_t i = 0; i < inputs; i++) {
        boxes[i] = (span){-1, 1};
        boxes[inputs + i] = (span){-radius, radius};
    }
    FOR_EACH_BACKEND (backend) {
        predictor p = affine_predictor(backend, model, precision);
        REQUIRE_OK(enclose_rows((enclosures){bounds}, &p, boxes, 2));
        REQUIRE(holds(bounds[1], largest), "%s: [%a, %a] misses %a", backend->info.variant,
                bounds[1].lower, bounds[1].upper, largest);
    }
    dinn_model_free(model);
}

static void the_widths_of_weights(void **state) {
    for (size_t i = 0; i < 2; i++) {
        dinn_model *model = two_layers(3, 1, 1, 1);
        for (size_t w = 0; w < model->layers[i].inputs; w++)
            model->parameters[model->parameter_count + model->layers[i].weights + w] = 0.5;
        require_reaches(model, DINN_FLOAT32, 1, 4.5);
    }
}

static void small_terms_that_a_sum_loses(void **state) {
    enum { HIDDEN = 64 };
    FOR_EACH_PRECISION (precision) {
        double u = number_formats[precision].roundoff;
        dinn_model *model = two_layers(3, HIDDEN, 1, u);
        model->parameters[model->layers[1].weights] = 1;
        model->parameters[model->layers[1].weights + HIDDEN - 1] = -1;
        require_reaches(model, precision, 1, 3 * (HIDDEN - 2) * u);
    }
}

static void subnormal_weights_and_radii(void **state) {
    require_reaches(two_layers(3, 1, 0x1p-1030, 1), DINN_FLOAT64, 0x1p1000, 0x3p-30);
    require_reaches(two_layers(3, 1, 0x1p100, 1), DINN_FLOAT64, 0x1p-1030, 0x3p-930);
}

static void products_that_are_flushed(void **state) {
    require_reaches(two_layers(MOST_INPUTS, 1, 0x1p-52, 0x1p-56), DINN_FLOAT32, 0x1p-19,
                    MOST_INPUTS * 0x1p-127);
}

static void a_subnormal_slope(void **state) {
    dinn_model *model = two_layers(1, 1, 1, 1);
    FOR_EACH_BACKEND (backend) {
        SCRATCH_POOL(pool, backend);
        network net;
        real_forms f;
        span found, given[] = {{0, 0}, {-0x1p1000, 0x1p1000}, {0x1p-1030, 0x1p-1030}};
        REQUIRE_OK(network_open(&net, &pool, model, DINN_FLOAT64, FORM_ENDS, DINN_PRODUCT_FAST));
        REQUIRE_OK(real_forms_open(&f, &pool, &net, 1));
        tensor all = pool_intervals(&pool, DINN_FLOAT64, 3, 1, given);
        tensor centre = tensor_slice(all, ROW, 0, 1);
        real_forms_add_errors(&f, 1, centre, tensor_slice(all, ROW, 1, 1),
                              tensor_slice(all, ROW, 2, 1));
        REQUIRE_OK(pool_read(&pool, &found, centre));
        assert_true(contains(found, (span){-0x1p-30, 0x1p-30}));
    }
    dinn_model_free(model);
}

static void coefficients_that_overflow(void **state) {
    dinn_model *model = two_layers(3, 2, 0x1p127, 0x1p-100);
    model->layers[0].activation = ACTIVATION_RELU;
    model->parameters[model->layers[1].weights + 1] = -0x1p-101;
    require_reaches(model, DINN_FLOAT32, 4, 0x6p27);
}

// The floors show only where the coefficients are tiny.
static void an_earlier_call_with_more_symbols_changes_no_bit(void **state) {
    dinn_model *model = two_layers(4, 2, 0x1p-45, -1);
    model->parameters[model->layers[1].weights] = 1;
    model->parameters[model->parameter_count + model->layers[1].weights] = 0.25;
    const span four[] = {{-1, 1}, {-1, 1}, {-1, 1}, {-1, 1}},
               three[4] = {{-1, 1}, {-1, 1}, {-1, 1}};
    FOR_EACH_BACKEND (backend) {
        SCRATCH(memory);
        span fresh, later;
        predictor p = affine_predictor(backend, model, DINN_FLOAT32);
        REQUIRE_OK(enclose_rows((enclosures){&fresh}, &p, three, 1));
        REQUIRE_OK(predictor_keep(&p, &memory));
        REQUIRE_OK(enclose_rows((enclosures){&later}, &p, four, 1));
        REQUIRE_OK(enclose_rows((enclosures){&later}, &p, three, 1));
        assert_memory_equal(&fresh, &later, sizeof fresh);
    }
    dinn_model_free(model);
}

int main(void) {
    RUN_TESTS(TEST(the_widths_of_weights), TEST(small_terms_that_a_sum_loses),
              TEST(subnormal_weights_and_radii), TEST(products_that_are_flushed),
              TEST(a_subnormal_slope), TEST(coefficients_that_overflow),
              TEST(an_earlier_call_with_more_symbols_changes_no_bit));
}
