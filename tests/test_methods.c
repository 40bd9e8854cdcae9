// The methods affine and tight: each activation's relaxation, and whole networks against MPFR.
#include "bounds/methods.h"
#include "fixtures.h"
#include "oracle.h"

// f(z) - s * z, in long double.
static number offset_of(activation_id activation, number z, number s) {
    return known(activation)->value(z, 0.25) - s * z;
}

// The extremes are at the ends, at 0, or where the slope is s.
static void check_offsets(activation_id activation, span z, number s, span found,
                          dinn_precision precision) {
    number turn = known(activation)->turn(s);
    number points[] = {z.lower, z.upper, 0, turn, -turn, span_middle(z)}, least = INFINITY,
           most = -INFINITY;
    number noise = 8 * LDBL_EPSILON * (1 + fabsl(s) * span_magnitude(z) + span_magnitude(z));
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        if (holds(z, points[i])) {
            least = fminl(least, offset_of(activation, points[i], s));
            most = fmaxl(most, offset_of(activation, points[i], s));
        }
    }
    number slack = noise / LDBL_EPSILON * 16 * number_formats[precision].roundoff;
    REQUIRE(found.lower <= least + noise && most - noise <= found.upper &&
                width_of(found) <= most - least + slack,
            "activation %d on [%a, %a] with slope %La: [%a, %a] for [%La, %La]", activation,
            z.lower, z.upper, s, found.lower, found.upper, least, most);
}

static void relaxations_are_right_and_sharp_for_any_slope(void **state) {
    enum { CASES = 3000 };
    for (size_t trial = 0; trial < 2 * (size_t)ACTIVATION_COUNT; trial++) {
        dinn_precision precision = trial % 2;
        activation_id activation = trial / 2;
        span z[CASES], slopes[CASES], found[CASES];
        for (size_t i = 0; i < CASES; i++) {
            double mid = ldexp(draw_between(-1, 1), (int)draw_below(8) - 1);
            double radius = ldexp(draw_between(0, 1), 7 - (int)draw_below(i % 2 ? 10 : 30));
            double s = i % 5 == 0 ? ldexp(1, -(int)draw_below(140))
                                  : draw_between(-0.1, i % 2 ? 1.1 : 0.3);
            z[i] = (span){narrowed(mid - radius, precision), narrowed(mid + radius, precision)};
            slopes[i] = span_point(i % 50 ? narrowed(s, precision) : 0);
        }
        FOR_EACH_BACKEND (backend) {
            tensor_pool pool = {.backend = backend};
            span k[LAYER_CONSTANTS] = {[LAYER_OVERFLOW_WIDTH] = {1e30, 1e30},
                                       [LAYER_LEAK] = {0.25, 0.25}};
            tensor offsets = pool_intervals(&pool, precision, 1, CASES, z);
            tensor a = pool_intervals(&pool, precision, 1, CASES, slopes);
            tensor constants = pool_intervals(&pool, precision, 1, LAYER_CONSTANTS, k);
            REQUIRE_OK(pool.status);
            RUN_MAP(backend, activations[activation].relax, {offsets, a}, {offsets, a}, constants);
            REQUIRE_OK(pool_read(&pool, found, offsets));
            for (size_t i = 0; i < CASES; i++)
                check_offsets(activation, z[i], slopes[i].lower, found[i], precision);
            pool_free(&pool);
        }
    }
}

// The narrowest float64 interval around one output, computed with 256 bits.
static span exact_output(const real_network *net, const number *x, size_t target) {
    const dinn_model *model = net->model;
    mpfr_t units[2][MOST_UNITS], term;
    mpfr_init2(term, 256);
    for (size_t i = 0; i < 2 * (size_t)MOST_UNITS; i++)
        mpfr_init2(units[i % 2][i / 2], 256);
    for (size_t i = 0; i < model->input.count; i++) {
        mpfr_set_ld(units[0][i], x[i], MPFR_RNDN);
        mpfr_sub_d(units[0][i], units[0][i], model->input.shift[i], MPFR_RNDN);
        mpfr_div_d(units[0][i], units[0][i], model->input.scale[i], MPFR_RNDN);
    }
    for (size_t n = 0; n < model->layer_count; n++) {
        const layer *l = &model->layers[n];
        for (size_t o = 0; o < l->outputs; o++) {
            mpfr_ptr z = units[(n + 1) % 2][o];
            mpfr_set_ld(z, net->w[l->biases + o], MPFR_RNDN);
            for (size_t i = 0; i < l->inputs; i++) {
                mpfr_set_ld(term, net->w[l->weights + o * l->inputs + i], MPFR_RNDN);
                mpfr_fma(z, term, units[n % 2][i], z, MPFR_RNDN);
            }
            known(l->activation)->apply(z, l->leak);
        }
    }
    mpfr_mul_d(term, units[model->layer_count % 2][target], model->output.scale[target], MPFR_RNDN);
    mpfr_add_d(term, term, model->output.shift[target], MPFR_RNDN);
    span y = {mpfr_get_d(term, MPFR_RNDD), mpfr_get_d(term, MPFR_RNDU)};
    for (size_t i = 0; i < 2 * (size_t)MOST_UNITS; i++)
        mpfr_clear(units[i % 2][i / 2]);
    mpfr_clear(term);
    return y;
}

// Moves one input or weight at a time to wherever the output, times `sign`, is highest.
static span climb(const dinn_model *model, const span *box, size_t target, int sign) {
    enum { STOPS = 16 };
    real_network net = {.model = model};
    number x[FEATURES], y[TARGETS], best = -INFINITY;
    span weights[MOST_PARAMETERS];
    for (size_t i = 0; i < model->parameter_count; i++) {
        double radius = model->parameters[model->parameter_count + i];
        weights[i] = (span){model->parameters[i] - radius, model->parameters[i] + radius};
    }
    draw_inside(x, box, FEATURES, false);
    draw_inside(net.w, weights, model->parameter_count, true);
    size_t count = FEATURES + (model_has_radii(model) ? model->parameter_count : 0);
    for (size_t step = 0; step < 3 * count; step++) {
        size_t i = step % count;
        number *value = i < FEATURES ? &x[i] : &net.w[i - FEATURES], kept = *value;
        span range = i < FEATURES ? box[i] : weights[i - FEATURES];
        for (int stop = 0; stop <= STOPS; stop += i < FEATURES ? 1 : STOPS) {
            *value = stop == STOPS ? range.upper : range.lower + width_of(range) * stop / STOPS;
            real_predict(y, &net, x);
            kept = sign * y[target] > best ? *value : kept;
            best = fmaxl(best, sign * y[target]);
        }
        *value = kept;
    }
    return exact_output(&net, x, target);
}

enum { ROWS = 5, VALUES = ROWS * TARGETS };

// Returns each method's width over the one found by climbing.
static void check_network(double ratios[DINN_METHOD_TIGHT + 1], activation_id activation,
                          double input_radius, double weight_radius, unsigned setup) {
    dinn_model *model = draw_model(activation, setup % 2);
    for (size_t i = 0; i < model->parameter_count; i++) {
        model->parameters[i] *= 4;
        model->parameters[model->parameter_count + i] = weight_radius;
    }
    model->output.scale[1] *= -1;
    span *features = draw_columns((size_t)ROWS * FEATURES, input_radius), reached[VALUES];
    double reached_width = 0;
    for (size_t at = 0; at < VALUES; at++) {
        const span *box = features + at / TARGETS * FEATURES;
        reached[at] = climb(model, box, at % TARGETS, 1);
        // Climbs end on false summits, and those that move no weight are cheap.
        for (int start = 1; start < (weight_radius == 0 && input_radius > 0.1 ? 40 : 6); start++)
            reached[at] =
                span_hull(reached[at], climb(model, box, at % TARGETS, start % 2 ? -1 : 1));
        reached_width += width_of(reached[at]);
    }
    FOR_EACH_BACKEND (backend) {
        span bounds[DINN_METHOD_TIGHT + 1][VALUES], attained[VALUES];
        for (dinn_method method = DINN_METHOD_BOX; method <= DINN_METHOD_TIGHT; method++) {
            predictor p = {backend,
                           model,
                           {setup % 2, setup / 2 % 2, true, method, .gap = 1e-4, .budget = 60}};
            REQUIRE_OK(enclose_rows((enclosures){bounds[method], attained}, &p, features, ROWS));
            double width = 0;
            for (size_t at = 0; at < VALUES; at++) {
                span b = bounds[method][at];
                REQUIRE(contains(b, reached[at]),
                        "%s, activation %d, method %d: [%a, %a] misses [%a, %a]",
                        backend->info.variant, activation, method, b.lower, b.upper,
                        reached[at].lower, reached[at].upper);
                assert_true(method == DINN_METHOD_BOX || contains(bounds[method - 1][at], b));
                width += width_of(b);
            }
            ratios[method] = width / reached_width;
        }
    }
    dinn_model_free(model);
    arena_free(&test_memory);
}

static void no_value_that_a_search_finds_is_outside_a_bound(void **state) {
    static const double radii[][2] = {{0, 0}, {0.02, 0},      {0.3, 0},
                                      {3, 0}, {0.02, 0x1p-9}, {0, 0x1p-5}};
    double ratios[DINN_METHOD_TIGHT + 1];
    for (unsigned trial = 0; trial < ACTIVATION_COUNT * COUNT_OF(radii); trial++)
        check_network(ratios, trial % ACTIVATION_COUNT, radii[trial / ACTIVATION_COUNT][0],
                      radii[trial / ACTIVATION_COUNT][1], trial);
}

static void each_method_is_sharper_than_the_last(void **state) {
    double ratios[DINN_METHOD_TIGHT + 1], loosest_box = 0;
    for (activation_id activation = ACTIVATION_RELU; activation < ACTIVATION_COUNT; activation++) {
        check_network(ratios, activation, 0.01, 0x1p-12, 1);
        loosest_box = fmax(loosest_box, ratios[DINN_METHOD_BOX]);
        REQUIRE(ratios[DINN_METHOD_AFFINE] < fmin(1.1, ratios[DINN_METHOD_BOX]), "%g and %g",
                ratios[DINN_METHOD_BOX], ratios[DINN_METHOD_AFFINE]);
        check_network(ratios, activation, 0.3, 0, 1);
        REQUIRE(ratios[DINN_METHOD_TIGHT] < 1.01 &&
                    ratios[DINN_METHOD_TIGHT] < ratios[DINN_METHOD_AFFINE],
                "%g and %g", ratios[DINN_METHOD_AFFINE], ratios[DINN_METHOD_TIGHT]);
    }
    assert_true(loosest_box > 2);
}

static dinn_model *draw_stem_model(stem first) {
    dinn_model *model;
    REQUIRE_OK(stem_lay_out(&first));
    REQUIRE_OK(model_create_bare(&model, grid_size(first.input), 1));
    REQUIRE_OK(model_add_layers(model, &first, nullptr, 0, ACTIVATION_TANH, 0));
    model->precision = DINN_FLOAT32;
    for (size_t i = 0; i < model->parameter_count; i++)
        model->parameters[i] = narrowed(draw_between(-1, 1), DINN_FLOAT32);
    return model;
}

// The corners are evaluated in plain arithmetic, which cli/test_layers.py checks against NumPy.
static void stems_hold_their_corners_on_every_backend(void **state) {
    enum { INPUTS = 6, CORNERS = 1 << INPUTS };
    stem_layer windows[] = {{STEM_CONV, 2, {2, 2}, {1, 1}, {1, 1, 1, 1}, ACTIVATION_TANH},
                            {STEM_MAX_POOL, 0, {2, 2}, {1, 2}},
                            {STEM_AVERAGE_POOL, 0, {2, 1}, {1, 1}}},
               cells[] = {{STEM_ELMAN, 2, .activation = ACTIVATION_TANH, .every_step = true},
                          {STEM_GRU, 2, .every_step = true},
                          {STEM_LSTM, 2}};
    stem stems[] = {{{1, 2, 3}, COUNT_OF(windows), windows}, {{2, 1, 3}, COUNT_OF(cells), cells}};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        dinn_model *model = draw_stem_model(stems[i]);
        span *box = draw_columns(INPUTS, 0.01), corners[CORNERS][INPUTS],
             reached = {INFINITY, -INFINITY};
        double y[CORNERS];
        for (size_t c = 0; c < CORNERS; c++) {
            for (size_t j = 0; j < INPUTS; j++)
                corners[c][j] = span_point(c >> j & 1 ? box[j].lower : box[j].upper);
        }
        FOR_EACH_BACKEND (backend) {
            predictor p = {backend, model, {DINN_FLOAT32}};
            span bounds[DINN_METHOD_AFFINE + 1];
            REQUIRE_OK(midpoint_outputs(y, &p, corners[0], CORNERS));
            for (size_t c = 0; c < CORNERS; c++)
                reached = (span){fmin(reached.lower, y[c]), fmax(reached.upper, y[c])};
            for (dinn_method method = DINN_METHOD_BOX; method <= DINN_METHOD_AFFINE; method++) {
                p.options.method = method;
                REQUIRE_OK(enclose_rows((enclosures){&bounds[method]}, &p, box, 1));
                assert_true(contains(bounds[method], reached));
            }
            REQUIRE(width_of(bounds[DINN_METHOD_AFFINE]) < 1.3 * width_of(reached), "%g for %g",
                    width_of(bounds[DINN_METHOD_AFFINE]), width_of(reached));
        }
        dinn_model_free(model);
        arena_free(&test_memory);
    }
}

int main(void) {
    RUN_TESTS(TEST(relaxations_are_right_and_sharp_for_any_slope),
              TEST(no_value_that_a_search_finds_is_outside_a_bound),
              TEST(each_method_is_sharper_than_the_last),
              TEST(stems_hold_their_corners_on_every_backend));
}
