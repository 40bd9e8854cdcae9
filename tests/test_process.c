// A Gaussian process: the bounds on its mean against MPFR, and its likelihood's gradient against
// finite differences.
#include "bounds/methods.h"
#include "bounds/taylor.h"
#include "fixtures.h"
#include "oracle.h"
#include "process/coordinates.h"
#include "process/openblas.h"

enum { MANY_FEATURES = 40, BOXES = 12, POINTS_IN_A_BOX = 4 };

// With unit bandwidths, and points and weights of zero. The caller frees it.
static dinn_model *new_process(size_t features, size_t points, size_t targets) {
    dinn_model *model;
    REQUIRE_OK(model_create_bare(&model, features, targets));
    REQUIRE_OK(process_create(model, points, false));
    for (size_t i = 0; i < features; i++)
        model->process->bandwidths[i] = 1;
    return model;
}

// The narrowest float64 interval around the mean, less slopes . x if those are given. It is
// computed with 256 bits.
static span exact_mean(const gaussian_process *g, const double *x, size_t target,
                       const double *slopes) {
    mpfr_t sum, q, term;
    mpfr_inits2(256, sum, q, term, nullptr);
    mpfr_set_zero(sum, 1);
    for (size_t j = 0; j < g->points.count; j++) {
        mpfr_set_zero(q, 1);
        for (size_t a = 0; a < g->points.columns; a++) {
            mpfr_set_d(term, x[a], MPFR_RNDN);
            mpfr_sub_d(term, term, g->points.values[a * g->points.stride + j], MPFR_RNDN);
            mpfr_div_d(term, term, g->bandwidths[a], MPFR_RNDN);
            mpfr_sqr(term, term, MPFR_RNDN);
            mpfr_sub(q, q, term, MPFR_RNDN);
        }
        mpfr_exp(q, q, MPFR_RNDN);
        mpfr_mul_d(q, q, g->weights.values[target * g->weights.stride + j], MPFR_RNDN);
        mpfr_add(sum, sum, q, MPFR_RNDN);
    }
    for (size_t a = 0; slopes && a < g->points.columns; a++) {
        mpfr_set_d(term, x[a], MPFR_RNDN);
        mpfr_mul_d(term, term, slopes[a], MPFR_RNDN);
        mpfr_sub(sum, sum, term, MPFR_RNDN);
    }
    span exact = {oracle_round(sum, DINN_FLOAT64, MPFR_RNDD),
                  oracle_round(sum, DINN_FLOAT64, MPFR_RNDU)};
    mpfr_clears(sum, q, term, nullptr);
    return exact;
}

// Checks the range and the linear bound at x. Returns the widths of both.
static span check_box(dinn_backend *backend, gaussian_process *g, const span *box, const double *x,
                      objective aim) {
    tensor_pool pool = {backend};
    taylor pass;
    span range, constant;
    double slopes[MANY_FEATURES] = {0};
    REQUIRE_OK(taylor_open(&pass, &pool, g, &(dinn_predict_options){.real_arithmetic = true}, 7));
    REQUIRE_OK(taylor_expand(&pass, box, 1));
    taylor_bound((linear_bounds){&range, &constant, slopes}, &pass, &aim, 0);
    pool_free(&pool);
    for (size_t a = 0; a < g->points.columns; a++)
        slopes[a] *= aim.sign;
    span value = exact_mean(g, x, aim.output, nullptr), rest = exact_mean(g, x, aim.output, slopes);
    REQUIRE(contains(range, aim.sign > 0 ? value : span_negated(value)), "[%a, %a] misses %a",
            range.lower, range.upper, value.lower);
    REQUIRE(contains(constant, aim.sign > 0 ? rest : span_negated(rest)),
            "the linear bound [%a, %a] misses %a", constant.lower, constant.upper, rest.lower);
    return (span){width_of(range), width_of(constant)};
}

// The kernel's own derivative of order p attains the remainder of that order. A difference of p + 1
// points is nearly that.
static void each_remainder_is_needed_and_sharp(void **state) {
    static const double differences[][4] = {{1}, {1, -1}, {1, -2, 1}, {1, -3, 3, -1}};
    for (size_t p = 0; p < 4; p++) {
        dinn_model *model = new_process(p == 2 ? MANY_FEATURES : 1, p + 1, 1);
        gaussian_process *g = model->process;
        double x[MANY_FEATURES] = {p ? 0.01 : 0}, slope[MANY_FEATURES] = {0};
        span box[MANY_FEATURES] = {p ? (span){-0.01, 0.01} : (span){-1, 9}};
        for (size_t j = 0; j <= p; j++) {
            g->points.values[j] = 0.05 * ((double)j - (double)p / 2);
            g->weights.values[j] = differences[p][j];
        }
        double at_centre = p ? exact_mean(g, slope, 0, nullptr).lower : 0;
        if (p == 3)
            slope[0] = exact_mean(g, (double[MANY_FEATURES]){1e-9}, 0, nullptr).lower / 1e-9;
        double attained = 2 * fabs(exact_mean(g, x, 0, slope).lower - at_centre);
        FOR_EACH_BACKEND (backend) {
            span widths = check_box(backend, g, box, x, (objective){0, 1});
            double width = p < 2 ? widths.lower : widths.upper;
            REQUIRE(width < 1.01 * attained, "order %zu: %g for %g", p, width, attained);
        }
        dinn_model_free(model);
    }
}

// Its points come in close pairs whose weights cancel, as a fit's do.
static dinn_model *draw_process(size_t features, size_t points, double weight) {
    dinn_model *model = new_process(features, points, TARGETS);
    gaussian_process *g = model->process;
    for (size_t at = 0; at < features * points; at++)
        g->points.values[at] =
            at % 2 ? g->points.values[at - 1] + draw_between(-1, 1) / weight : draw_between(-1, 1);
    for (size_t at = 0; at < TARGETS * points; at++)
        g->weights.values[at] = at % 2 ? -g->weights.values[at - 1] : weight * draw_between(-1, 1);
    for (size_t a = 0; a < features; a++)
        g->bandwidths[a] = draw_between(0.5, 2) * sqrt((double)features);
    return model;
}

static void bounds_hold_the_exact_mean(void **state) {
    for (size_t trial = 0; trial < 6; trial++) {
        size_t features = (size_t[]){1, 3, MANY_FEATURES}[trial % 3];
        dinn_model *model = draw_process(features, 10, trial < 3 ? 1 : 1e4);
        for (size_t i = 0; i < (size_t)BOXES * POINTS_IN_A_BOX; i++) {
            span box[MANY_FEATURES];
            double x[MANY_FEATURES] = {0}, radius = i % BOXES ? ldexp(1, 3 - (int)(i % BOXES)) : 0;
            for (size_t a = 0; a < features; a++) {
                double centre = draw_between(-1, 1);
                box[a] = (span){centre - radius, centre + radius};
                x[a] = draw_below(2) ? box[a].lower : box[a].upper;
            }
            if (i == 1)
                box[0] = (span){-INFINITY, INFINITY};
            FOR_EACH_BACKEND (backend) {
                model->process->norms = nullptr;
                double width =
                    check_box(backend, model->process, box, x,
                              (objective){i / BOXES % TARGETS, i < 2 * (size_t)BOXES ? 1 : -1})
                        .lower;
                REQUIRE(width < 1e-8 + 30 * fmin(radius, 1), "%g wide for a radius of %g", width,
                        radius);
            }
        }
        dinn_model_free(model);
    }
}

static void the_allowance_is_as_documented_and_holds_plain_evaluation(void **state) {
    enum { POINTS = 200 };
    dinn_model *model = draw_process(FEATURES, POINTS, 1e6);
    span *x = draw_columns(FEATURES, 0), bounds[2][TARGETS];
    double mid[TARGETS], sizes = 0;
    for (size_t real = 0; real < 2; real++)
        REQUIRE_OK(enclose_rows(
            (enclosures){bounds[real]},
            &(predictor){reference, model, {DINN_FLOAT64, .real_arithmetic = real}}, x, 1));
    REQUIRE_OK(midpoint_outputs(mid, &(predictor){reference, model}, x, 1));
    for (size_t j = 0; j < POINTS; j++)
        sizes += fabs(model->process->weights.values[j]);
    double allowed = (width_of(bounds[0][0]) - width_of(bounds[1][0])) / 2,
           documented = 1.125 * (POINTS + FEATURES + 32) * 0x1p-53 * sizes;
    assert_true(holds(bounds[0][0], mid[0]) && holds(bounds[0][1], mid[1]));
    REQUIRE(fabs(allowed / documented - 1) < 0.01, "%g, and not %g", allowed, documented);
    dinn_model_free(model);
}

typedef struct {
    coordinates c;
    point_set x, y;
    inducing_sums sums;
    double *room;
    likelihood l;
} problem;

static double value_at(problem *p, const double *at, bool inducing) {
    covariance c = coordinates_covariance(&p->c, at);
    REQUIRE_OK(inducing ? inducing_likelihood(&p->l, -INFINITY, c, &p->sums, p->x, p->y, p->room)
                        : exact_likelihood(&p->l, -INFINITY, c, p->x, p->y, p->room));
    return p->l.value;
}

static void gradients_match_finite_differences(void **state) {
    enum { ROWS = 40, INDUCING = 9 };
    problem p = {
        .room = NEW(double, (size_t)ROWS *ROWS),
        .l = {.slopes = NEW(double, FEATURES), .weights = NEW(double, (size_t)ROWS *TARGETS)}};
    REQUIRE_OK(openblas_load(1));
    REQUIRE_OK(points_from_rows(&p.x, &test_memory, draw_columns((size_t)ROWS * FEATURES, 0), ROWS,
                                FEATURES, nullptr, nullptr));
    REQUIRE_OK(points_from_rows(&p.y, &test_memory, draw_columns((size_t)ROWS * TARGETS, 0), ROWS,
                                TARGETS, nullptr, nullptr));
    REQUIRE_OK(inducing_open(&p.sums, &test_memory, points_slice(p.x, 5, INDUCING), TARGETS));
    for (int trial = 0; trial < 16; trial++) {
        process_settings given = {trial & 1 ? BANDWIDTH_SHARED : BANDWIDTH_PER_FEATURE,
                                  .signal_variance = trial & 2 ? 0.7 : NAN,
                                  .noise_variance = trial & 4 ? 0.2 : NAN};
        double at[FEATURES + 1], gradient[FEATURES + 1];
        REQUIRE_OK(coordinates_open(&p.c, &test_memory, &given, FEATURES, 1));
        coordinates_start(at, &p.c, 1, 0.3);
        at[0] *= -0.9;
        value_at(&p, at, trial & 8);
        coordinates_gradient(gradient, &p.c, at, &p.l);
        for (size_t i = 0; i < p.c.count; i++) {
            at[i] += 1e-5;
            double above = value_at(&p, at, trial & 8);
            at[i] -= 2e-5;
            double slope = (above - value_at(&p, at, trial & 8)) / 2e-5;
            at[i] += 1e-5;
            REQUIRE(fabs(gradient[i] - slope) < 1e-6 * (1 + fabs(slope)),
                    "trial %d, coordinate %zu: %g for %g", trial, i, gradient[i], slope);
        }
    }
}

int main(void) {
    RUN_TESTS(cmocka_unit_test(each_remainder_is_needed_and_sharp),
              cmocka_unit_test(bounds_hold_the_exact_mean),
              cmocka_unit_test(the_allowance_is_as_documented_and_holds_plain_evaluation),
              cmocka_unit_test(gradients_match_finite_differences));
}
