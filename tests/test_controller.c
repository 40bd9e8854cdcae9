// Each rounding term of exported C, with no other's slack to hide behind.
#include <math.h>

#include "require.h"

#define WIDEST 1
#define ROUNDOFF 0x1p-24
#define SMALLEST 0x1p-126
#define LARGEST 0x1p125
typedef double weight;
#include "exchange/controller.h"

#define ONE ((range){1, 1})

static void require_holds(range found, long double least, long double most) {
    REQUIRE(found.lower <= least && most <= found.upper, "[%a, %a] misses [%La, %La]", found.lower,
            found.upper, least, most);
}

static void require_roundings(range found, int count) {
    require_holds(found, powl(1 - ROUNDOFF, count), powl(1 + ROUNDOFF, count));
}

static void scaling_allows_for_three_roundings(void **state) {
    range x = ONE, tiny = {SMALLEST * 0.9, SMALLEST * 0.9};
    assert_true(rescale(&x, &(scaling){.times = ONE}));
    require_roundings(x, 3);
    assert_true(rescale(&tiny, &(scaling){.times = {0x1p100, 0x1p100}}));
    require_holds(tiny, 0, 0x1p100 * 0.9 * SMALLEST);
}

static void an_input_is_rounded_too(void **state) {
    static const scaling none[] = {{.times = {1, 1}}, {.times = {1, 1}}};
    range y;
    assert_true(bound(&y.lower, &y.upper, &(double){1}, &(double){1}, none,
                      &(layer){1, 1, (weight[]){1, 0}}, 1));
    require_roundings(y, 7);
}

static range through(layer l, double z) {
    static const weight identity[] = {1, 0};
    range y = {0};
    l.inputs = l.outputs = 1;
    l.midpoints = identity;
    assert_true(propagate(&y, &(range){z, z}, &l));
    return y;
}

static void a_layer_allows_for_each_of_its_errors(void **state) {
    require_holds(through((layer){.sum_error = 0.25}, 2), 1.5, 2.5);
    require_holds(through((layer){.sum_floor = 0.25}, 2), 1.75, 2.25);
    require_holds(
        through((layer){.activation = is_leaky_relu, .leak = 0.5, .relative_error = 0.25}, -4),
        -2.5, -1.5);
    require_holds(through((layer){.absolute_error = 0.25}, 2), 1.75, 2.25);
}

static void the_series_error_is_allowed_for(void **state) {
    for (int step = -500; step <= 500; step++) {
        double z = copysign(exp2(abs(step) / 10.0 - 44), step);
        require_holds(through((layer){.activation = is_tanh}, z), tanhl(z), tanhl(z));
        require_holds(through((layer){.activation = is_sigmoid}, z), 1 / (1 + expl(-z)),
                      1 / (1 + expl(-z)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(scaling_allows_for_three_roundings), TEST(an_input_is_rounded_too),
        TEST(a_layer_allows_for_each_of_its_errors), TEST(the_series_error_is_allowed_for)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
