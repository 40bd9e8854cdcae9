// The fast and exact matrix products against MPFR: containment, and width.
#include "oracle.h"

typedef struct {
    size_t m, k, n;
    span *a, *b;
    dinn_precision precision;
    bool uniform; // every element of the result is the same sum
} problem;

typedef enum {
    POINTS,
    NARROW,
    WIDE,
    CANCELLING,
    UNDERFLOWING,
    SUBNORMAL,
    LARGE,
    HOSTILE,
    KINDS
} kind;

static span around(double mid, double radius, dinn_precision precision) {
    return (span){narrowed(mid - fabs(radius), precision), narrowed(mid + fabs(radius), precision)};
}

static span draw_element(kind k, bool left, dinn_precision precision) {
    number_format f = number_formats[precision];
    double x = ldexp(draw_between(-1, 1), (int)draw_below(6)), share = draw_below(2) ? 0.01 : 0;
    if (k == HOSTILE)
        return span_hull(span_point(draw_hostile(precision)), span_point(narrowed(x, precision)));
    if (k == UNDERFLOWING)
        x *= sqrt(f.least) * 64;
    else if (k == SUBNORMAL)
        x *= left == (draw_below(2) == 0) ? f.normal / 64 : sqrt(f.largest) / 64;
    else if (k == LARGE)
        x *= sqrt(f.largest) / 16;
    share = k == POINTS || k == CANCELLING ? 0 : k == WIDE ? draw_between(0, 3) : share;
    return around(x, x * share, precision);
}

static problem new_problem(size_t m, size_t k, size_t n, dinn_precision precision) {
    return (problem){m, k, n, NEW(span, m * k), NEW(span, k * n), precision};
}

static problem draw_problem(size_t m, size_t k, size_t n, kind values, dinn_precision precision) {
    problem p = new_problem(m, k, n, precision);
    for (size_t i = 0; i < m * k; i++) {
        bool mirrors = values == CANCELLING && i % k >= (k + 1) / 2;
        p.a[i] = mirrors ? span_point(-p.a[i - (k + 1) / 2].lower)
                         : draw_element(values, true, precision);
    }
    for (size_t i = 0; i < k * n; i++) {
        bool mirrors = values == CANCELLING && i / n >= (k + 1) / 2;
        p.b[i] = mirrors ? p.b[i - (k + 1) / 2 * n] : draw_element(values, false, precision);
    }
    return p;
}

// What an element's width may be. The fast product's is that of midpoint-radius arithmetic,
// with 1.6% for bfloat16. Both get the a-priori rounding error, and room for what underflows or is
// flushed.
static long double width_limit(problem p, size_t row, size_t column, span best,
                               dinn_product product, bool bfloat16) {
    number_format f = number_formats[p.precision];
    bool normal_only = reference->normal_only[p.precision];
    long double radius = 0, size = 0, operands = 0;
    for (size_t i = 0; i < p.k; i++) {
        span a = p.a[row * p.k + i], b = p.b[i * p.n + column];
        long double ar = ((long double)a.upper - a.lower) / 2, am = fabsl(a.lower + ar);
        long double br = ((long double)b.upper - b.lower) / 2, bm = fabsl(b.lower + br);
        radius += am * br + ar * (bm + br);
        size += (am + ar) * (bm + br);
        operands += am + ar + bm + br;
    }
    if (size > f.largest / 8 || operands > f.largest / 8)
        return INFINITY;
    long double k = (long double)p.k, rounding = 2 * (k + 8) * f.roundoff * size;
    if (product == DINN_PRODUCT_EXACT)
        return width_of(best) + 2 * rounding +
               (normal_only ? (4 * k + 2 * operands) * f.normal : 4 * k * f.least);
    long double lift = p.precision == DINN_FLOAT32 || normal_only ? f.normal : f.least;
    return (2 * radius + rounding + 8 * lift * operands + (16 * k + 8 * normal_only) * f.normal) *
           (bfloat16 ? 1.017 : 1.001);
}

static void check_problem(problem p, const char *what) {
    size_t count = p.m * p.n;
    span *best = NEW(span, count), *result = NEW(span, count), *again = NEW(span, count);
    for (size_t i = 0; i < count; i++)
        best[i] = i && p.uniform
                      ? best[0]
                      : oracle_dot(p.precision, p.k, p.a + i / p.n * p.k, p.b + i % p.n, p.n);
    FOR_EACH_BACKEND (backend) {
        bool bfloat16 = backend->probed[DINN_FLOAT32] && p.precision == DINN_FLOAT32 &&
                        backend->ops != &opencl_backend;
        for (dinn_product product = DINN_PRODUCT_FAST; product <= DINN_PRODUCT_EXACT; product++) {
            REQUIRE_OK(dinn_matmul(result, backend, product, p.precision, p.m, p.k, p.n, p.a, p.b));
            for (size_t i = 0; i < count; i++) {
                long double limit = width_limit(p, i / p.n, i % p.n, best[i], product, bfloat16);
                REQUIRE(contains(result[i], best[i]) && width_of(result[i]) <= limit,
                        "%s, %s, precision %d, product %d, %zu x %zu x %zu: [%a, %a] for [%a, %a], "
                        "width limit %La",
                        what, backend->info.variant, p.precision, product, p.m, p.k, p.n,
                        result[i].lower, result[i].upper, best[i].lower, best[i].upper, limit);
            }
            int mode = 1 + (int)draw_below(CALLER_MODES - 1);
            set_caller_mode(mode);
            REQUIRE_OK(dinn_matmul(again, backend, product, p.precision, p.m, p.k, p.n, p.a, p.b));
            REQUIRE(is_in_caller_mode(mode), "mode %d was not given back", mode);
            set_caller_mode(0);
            assert_memory_equal(result, again, count * sizeof *result);
        }
    }
}

static void ragged_shapes_and_hostile_values(void **state) {
    static const size_t shapes[][3] = {{1, 1, 1},   {5, 2, 17},  {7, 33, 65},  {13, 3, 300},
                                       {37, 64, 1}, {1, 513, 9}, {3, 1100, 5}, {50, 17, 47}};
    FOR_EACH_PRECISION (precision) {
        for (size_t s = 0; s < COUNT_OF(shapes); s++) {
            for (kind values = 0; values < KINDS; values++)
                check_problem(
                    draw_problem(shapes[s][0], shapes[s][1], shapes[s][2], values, precision),
                    "random");
        }
    }
}

static void a_product_large_enough_for_every_thread(void **state) {
    FOR_EACH_PRECISION (precision) {
        check_problem(draw_problem(70, 130, 90, UNDERFLOWING, precision), "threads");
        size_t side = large_side(0, 17, 45);
        for (kind values = 0; values < KINDS && side; values++)
            check_problem(draw_problem(side + 2, 1100, side, values, precision), "a whole card");
    }
}

static void a_left_factor_that_is_mostly_zeros(void **state) {
    FOR_EACH_PRECISION (precision) {
        for (kind values = NARROW; values < KINDS; values++) {
            problem p = draw_problem(112, 33, 97, values, precision);
            for (size_t i = 0; i < p.m * p.k; i++) {
                double size = span_magnitude(p.a[i]); // a midpoint of zero is not enough
                p.a[i] = draw_below(4)   ? span_point(0)
                         : draw_below(4) ? p.a[i]
                                         : (span){-size, size};
            }
            check_problem(p, "zeros");
        }
    }
}

// Each row of one factor is `first` and then many of `rest`, and the other is all `other`.
static void check_uniform(const char *what, const span values[3], size_t side, size_t k,
                          bool swapped, dinn_precision precision) {
    problem p = new_problem(side, k, side, precision);
    p.uniform = true;
    for (size_t i = 0; i < side * k; i++) {
        p.a[i] = values[swapped ? 2 : i % k > 0];
        p.b[i] = values[swapped ? i / side > 0 : 2];
    }
    check_problem(p, what);
}

// As one element, and as a result large enough for a card's other kernels, in one block and in two.
static void check_sum(const char *what, span first, span rest, span other,
                      dinn_precision precision) {
    const span values[] = {first, rest, other};
    for (int swapped = 0; swapped < 2; swapped++) {
        check_uniform(what, values, 1, 256, swapped, precision);
        check_uniform(what, values, large_side(9, 33, 100), swapped ? 256 : 1024, swapped,
                      precision);
    }
}

// Each case needs one of the fast product's terms nearly in full.
static void worst_cases_of_each_rounding_term(void **state) {
    FOR_EACH_PRECISION (precision) {
        number_format f = number_formats[precision];
        double shy = 1 - 4 * f.roundoff, lost = f.roundoff * shy, root = sqrt(f.normal) * shy;
        span one = span_point(1), subnormal = span_point(f.normal * shy);
        check_sum("gamma", one, span_point(lost), one, precision);
        check_sum("inflate", (span){-1, 1}, (span){-lost, lost}, one, precision);
        check_sum("inflate, bfloat16", (span){-shy, shy}, (span){-lost / 2, lost / 2},
                  span_point(shy), precision);
        check_sum("inflate, truncating", (span){-shy, shy}, (span){-1.98 * lost, 1.98 * lost},
                  span_point(shy), precision);
        check_sum("floor", span_point(root), span_point(root), span_point(root), precision);
        check_sum("lift", subnormal, subnormal, span_point(0x1p100), precision);
        double between = 1 + 0x1p-8;
        check_sum("bfloat16", (span){-between, between}, span_point(0), span_point(between),
                  precision);
    }
}

static void overflow_is_unbounded(void **state) {
    FOR_EACH_PRECISION (precision) {
        double largest = number_formats[precision].largest;
        const span lefts[][2] = {{{largest, largest}, {largest, largest}},
                                 {{1, INFINITY}, {1, 1}},
                                 {{-INFINITY, INFINITY}, {0, 0}}};
        const span right[] = {{2, 2}, {2, 2}};
        FOR_EACH_BACKEND (backend) {
            for (size_t i = 0; i < 2 * COUNT_OF(lefts); i++) {
                span result;
                REQUIRE_OK(
                    dinn_matmul(&result, backend, i % 2, precision, 1, 2, 1, lefts[i / 2], right));
                assert_true(span_is_valid(result) && result.upper == INFINITY);
            }
        }
    }
}

int main(void) {
    RUN_TESTS(TEST(worst_cases_of_each_rounding_term), TEST(a_left_factor_that_is_mostly_zeros),
              TEST(overflow_is_unbounded), TEST(ragged_shapes_and_hostile_values),
              TEST(a_product_large_enough_for_every_thread));
}
