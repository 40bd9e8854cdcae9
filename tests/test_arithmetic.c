// Every scalar operation against MPFR: containment, and width.
#include <string.h>

#include "oracle.h"

enum { CASES = 20011 };

// How far an end may lie outside the narrowest interval, in units of 2 * roundoff of its size.
static const double slack[DINN_BETA + 1] = {
    [DINN_EXP] = 4,      [DINN_LOG] = 6,    [DINN_TANH] = 8, [DINN_SIGMOID] = 6,
    [DINN_MIDPOINT] = 1, [DINN_RADIUS] = 2, [DINN_BETA] = 4};

static bool is_near(double end, double best, double scale, double units, number_format f) {
    if (isinf(best) || units == 0)
        return end == best;
    if (isinf(end))
        return fabs(best) > f.largest * (1 - 2 * units * f.roundoff);
    return fabs(end - best) <= units * (2 * f.roundoff * fmax(scale, fabs(best)) + f.least);
}

static bool is_sharp(dinn_operation operation, number_format f, span a, span result, span best) {
    double size = fmax(-a.lower, a.upper), units = slack[operation];
    // These lose sharpness where a step inside them overflows or underflows.
    if (operation == DINN_BETA && (size > f.largest / 2 || fabs(span_middle(a)) < f.normal))
        return true;
    double scale = operation == DINN_RADIUS ? size : 0;
    if (operation == DINN_SIGMOID)
        scale = f.normal / f.roundoff;
    return is_near(result.lower, best.lower, scale, units, f) &&
           is_near(result.upper, best.upper, scale, units, f);
}

// As a backend that keeps to normal numbers reads and writes an interval.
static span without_subnormals(span x, dinn_precision precision) {
    double normal = number_formats[precision].normal;
    if (!reference->normal_only[precision])
        return x;
    return (span){fabs(x.lower) < normal ? floor(x.lower / normal) * normal : x.lower,
                  fabs(x.upper) < normal ? ceil(x.upper / normal) * normal : x.upper};
}

static void check_operation(dinn_operation operation, dinn_precision precision) {
    number_format f = number_formats[precision];
    bool widens = reference->normal_only[precision] && operation < DINN_MIDPOINT;
    f.least = widens ? f.normal : f.least;
    static span a[CASES], b[CASES], best[CASES], sharpest[CASES], result[CASES], again[CASES];
    static bool defined[CASES];
    for (size_t i = 0; i < CASES; i++) {
        a[i] = draw_hostile_interval(precision);
        b[i] = i % 8 ? draw_hostile_interval(precision) : (span){-a[i].upper, -a[i].lower};
        defined[i] = oracle_apply(&best[i], operation, precision, a[i], b[i]);
        sharpest[i] = best[i];
        if (widens &&
            oracle_apply(&sharpest[i], operation, precision, without_subnormals(a[i], precision),
                         without_subnormals(b[i], precision)))
            sharpest[i] = without_subnormals(sharpest[i], precision);
    }
    FOR_EACH_BACKEND (backend) {
        REQUIRE_OK(dinn_apply(result, backend, operation, precision, CASES, a, b));
        for (size_t i = 0; i < CASES; i++) {
            // A divisor that holds zero inside gives the whole line, even for [0, 0] / b.
            bool blunt = operation == DINN_DIV && b[i].lower < 0 && b[i].upper > 0;
            bool good = !defined[i]
                            ? span_is_valid(result[i])
                            : contains(result[i], best[i]) &&
                                  (blunt || is_sharp(operation, f, a[i], result[i], sharpest[i]));
            REQUIRE(
                good,
                "%s, precision %d, operation %d: [%a, %a], [%a, %a] gave [%a, %a], not [%a, %a]",
                backend->info.variant, precision, operation, a[i].lower, a[i].upper, b[i].lower,
                b[i].upper, result[i].lower, result[i].upper, best[i].lower, best[i].upper);
        }
        for (int mode = 1; mode < CALLER_MODES; mode++) {
            set_caller_mode(mode);
            REQUIRE_OK(dinn_apply(again, backend, operation, precision, CASES, a, b));
            REQUIRE(is_in_caller_mode(mode), "mode %d was not given back", mode);
            set_caller_mode(0);
            assert_memory_equal(result, again, sizeof result);
        }
    }
}

static void operations_are_contained_and_sharp_in_any_caller_mode(void **state) {
    FOR_EACH_PRECISION (precision) {
        for (dinn_operation operation = DINN_ADD; operation <= DINN_BETA; operation++)
            check_operation(operation, precision);
    }
}

static void operands_are_rounded_outward_to_float32(void **state) {
    span a[1000], result[COUNT_OF(a)], best;
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = draw_hostile_interval(DINN_FLOAT64);
    FOR_EACH_BACKEND (backend) {
        REQUIRE_OK(dinn_apply(result, backend, DINN_MAX, DINN_FLOAT32, COUNT_OF(a), a, a));
        for (size_t i = 0; i < COUNT_OF(a); i++) {
            assert_true(oracle_apply(&best, DINN_MAX, DINN_FLOAT32, a[i], a[i]));
            best = without_subnormals(best, DINN_FLOAT32);
            assert_true(contains(result[i], best) && contains(best, result[i]));
        }
    }
}

static void what_is_not_an_interval_is_refused(void **state) {
    const span wrong[] = {{2, 1}, {NAN, 1}, {0, NAN}, {INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    span result;
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_int_equal(
            dinn_apply(&result, reference, DINN_ABS, DINN_FLOAT64, 1, &wrong[i], nullptr),
            DINN_BAD_INPUT);
        assert_non_null(strstr(dinn_last_error(), "not an interval"));
    }
}

int main(void) {
    RUN_TESTS(TEST(operations_are_contained_and_sharp_in_any_caller_mode),
              TEST(operands_are_rounded_outward_to_float32),
              TEST(what_is_not_an_interval_is_refused));
}
