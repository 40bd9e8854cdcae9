// On real hardware one rounding's slack can hide another's wrong direction. Here the float32
// formulas run in long double, where rounding is negligible, and one directed operation at a time
// is pushed well to its side. The result must still enclose the truth.
#include <tgmath.h>

#include "interval/draw.h"
#include "require.h"

#define DINN_BITS 32
#include "formulas/precision.h"

#define FORMULA static inline
#define PUSH 0x1p-16L
#define TOLERANCE 0x1p-52L

enum { TRIALS = 300 };

typedef long double real;
typedef int mask;

static int operations, pushed; // operations so far, and the one to push

FORMULA real directed(int side, real x) {
    return operations++ == pushed ? x + side * PUSH * fabs(x) : x;
}
FORMULA real add(int side, real a, real b) { return directed(side, a + b); }
FORMULA real sub(int side, real a, real b) { return directed(side, a - b); }
FORMULA real mul(int side, real a, real b) { return directed(side, a * b); }
FORMULA real divide(int side, real a, real b) { return directed(side, a / b); }
FORMULA real muladd(int side, real a, real b, real c) { return directed(side, a * b + c); }
FORMULA real root(int side, real x) { return directed(side, sqrt(x)); }

#include "interval/undirected.h"

#include "formulas/maps.h"
#include "formulas/product.h"

static bool nearly_contains(interval outer, interval inner) {
    return outer.lo <= inner.lo + TOLERANCE * fabs(inner.lo) &&
           inner.hi - TOLERANCE * fabs(inner.hi) <= outer.hi;
}

// Runs `expression` with nothing pushed and then with each operation pushed in turn.
#define CHECK(expression, truth)                                                                   \
    do {                                                                                           \
        pushed = -1;                                                                               \
        interval wanted = (truth);                                                                 \
        do {                                                                                       \
            operations = 0;                                                                        \
            interval result = (expression);                                                        \
            REQUIRE(nearly_contains(result, wanted),                                               \
                    "%s with operation %d pushed: [%La, %La] for [%La, %La]", #expression, pushed, \
                    result.lo, result.hi, wanted.lo, wanted.hi);                                   \
        } while (++pushed < operations);                                                           \
    } while (0)
#define CHECK_WIDENS(expression) CHECK(expression, expression)

static interval draw_interval(double low, double high) {
    real a = draw_between(low, high), b = draw_between(low, high);
    return interval_of(lesser(a, b), greater(a, b));
}

static void arithmetic_is_pushed_outward(void **state) {
    for (int trial = 0; trial < TRIALS; trial++) {
        interval a = draw_interval(-2, 2), b = draw_interval(-2, 2);
        interval p = draw_interval(0.1, 2), q = draw_interval(0.1, 2);
        CHECK_WIDENS(interval_add(a, b));
        CHECK_WIDENS(interval_sub(a, b));
        CHECK_WIDENS(interval_mul(a, b));
        CHECK_WIDENS(interval_div(a, p));
        CHECK_WIDENS(interval_div(a, interval_neg(p)));
        CHECK(interval_div(p, q), interval_ratio(p, q));
        CHECK_WIDENS(interval_square(a));
        CHECK_WIDENS(interval_sqrt(p));
        CHECK_WIDENS(interval_width(a));
        CHECK_WIDENS(interval_midpoint(a));
        CHECK_WIDENS(interval_radius(a));
        CHECK(interval_scale(p, a), interval_mul(p, a));
        CHECK(interval_times(p, q), interval_mul(p, q));
        CHECK(interval_signed(p, a),
              interval_mul(p, interval_of(a.lo > 0 ? 1 : -1, a.hi < 0 ? -1 : 1)));
        CHECK(interval_ratio(p, q), interval_div(p, q));
        CHECK(interval_from_ball(ball_from_interval(a)), a);
        CHECK(interval_loosen(a, p.lo, q.lo),
              interval_of(lesser(a.lo - p.lo * fabs(a.lo), a.hi - p.lo * fabs(a.hi)) - q.lo,
                          greater(a.hi + p.lo * fabs(a.hi), a.lo + p.lo * fabs(a.lo)) + q.lo));
    }
}

// With nothing pushed, this tests the series' remainders and the constants, without rounding's
// slack.
static void elementary_functions_are_pushed_outward(void **state) {
    for (int trial = 0; trial < TRIALS; trial++) {
        real near_power =
            (real)((int)draw_below(41) - 20) * log(2.0L) * (1 + draw_between(-1e-8, 1e-8));
        real x = trial % 2 ? draw_between(-1, 1) * (trial % 3 ? 2 : 15) : near_power;
        interval at = interval_point(x), positive = interval_point(exp(x));
        CHECK(interval_exp(at), positive);
        CHECK(interval_tanh(at), interval_point(tanh(x)));
        CHECK(interval_sigmoid(at), interval_point(1 / (1 + exp(-x))));
        CHECK(interval_log(positive), interval_point(log(positive.lo)));
    }
}

// Upper bounds are checked as the intervals from 0 to them.
#define CHECK_ABOVE(expression, truth) CHECK(interval_of(0, expression), interval_of(0, truth))

static void product_terms_are_pushed_up(void **state) {
    real u = ROUNDOFF;
    CHECK_ABOVE(fast_terms_for(100, ROUNDOFF, true).gamma, 100 * u / (1 - 100 * u));
    CHECK_ABOVE(fast_terms_for(100, ROUNDOFF, true).inflate, 1 / (1 - 200 * u));
    fast_terms terms = {.gamma = 0.25, .inflate = 1.5, .floor = 0.125, .lift = 0.5};
    ball x = {-3, 1};
    CHECK_ABOVE(fast_left(x, terms).first, 3);
    CHECK_ABOVE(fast_left(x, terms).second, 1.5);
    CHECK_ABOVE(fast_right(x, terms).first, 2.25);
    CHECK_ABOVE(fast_right(x, terms).second, 4.5);
    CHECK(fast_enclosure(1, 2, terms), interval_of(-2.125, 4.125));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(arithmetic_is_pushed_outward),
                                       TEST(elementary_functions_are_pushed_outward),
                                       TEST(product_terms_are_pushed_up)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
