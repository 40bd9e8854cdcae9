// OpenCL's directed rounding, which it builds from rounding to nearest, against the processor's
// own: on every pair of numbers at which a step of its proofs changes.
#include <stdlib.h>

#include "support.h"

enum { MOST_EDGES = 1024, RANDOM_PAIRS = 1 << 19 };

// Fractions next to 1, 3/2 and 2, at exponents whose sums and differences reach both ends.
static size_t list_edges(double *edges, dinn_precision precision) {
    number_format f = number_formats[precision];
    double step = 2 * f.roundoff;
    const double fractions[] = {1, 1 + step, 1 + 2 * step, 1.5, 1.5 + step, 2 - 2 * step, 2 - step};
    int low = ilogb(f.normal), high = ilogb(f.largest), digits = -ilogb(f.roundoff);
    const int centres[] = {
        f.least_exponent + 1, low,     low + digits, low / 2, -digits, 0, high / 2,
        high - digits,        high - 1};
    size_t count = 0;
    edges[count++] = 0;
    for (size_t c = 0; c < COUNT_OF(centres); c++) {
        for (int exponent = centres[c] - 1; exponent <= centres[c] + 1; exponent++) {
            for (size_t i = 0; i < 2 * COUNT_OF(fractions); i++)
                edges[count++] =
                    narrowed(ldexp(fractions[i / 2], exponent), precision) * (i % 2 ? -1 : 1);
        }
    }
    return count;
}

static void require_same_bits(dinn_precision precision, size_t count, const span *a,
                              const span *b) {
    static const dinn_operation operations[] = {DINN_ADD, DINN_SUB, DINN_MUL, DINN_DIV, DINN_SQRT};
    span *found = NEW(span, count), *wanted = NEW(span, count);
    for (const dinn_operation *o = operations; o < operations + COUNT_OF(operations); o++) {
        REQUIRE_OK(dinn_apply(found, backends[0], *o, precision, count, a, b));
        REQUIRE_OK(dinn_apply(wanted, reference, *o, precision, count, a, b));
        for (size_t i = 0; i < count; i++)
            REQUIRE(contains(found[i], wanted[i]) && contains(wanted[i], found[i]),
                    "operation %d of [%a, %a] and [%a, %a] gave [%a, %a], not [%a, %a]", *o,
                    a[i].lower, a[i].upper, b[i].lower, b[i].upper, found[i].lower, found[i].upper,
                    wanted[i].lower, wanted[i].upper);
    }
}

static void every_pair_of_edges(void **state) {
    FOR_EACH_PRECISION (precision) {
        double edges[MOST_EDGES];
        size_t count = list_edges(edges, precision);
        span *a = NEW(span, count * count), *b = NEW(span, count * count);
        for (size_t i = 0; i < count * count; i++) {
            a[i] = span_point(edges[i / count]);
            b[i] = span_point(edges[i % count]);
        }
        require_same_bits(precision, count * count, a, b);
    }
}

// Half of them have a product, and so a quotient or a root, that is nearly exact.
static void random_pairs(void **state) {
    FOR_EACH_PRECISION (precision) {
        span *a = NEW(span, RANDOM_PAIRS), *b = NEW(span, RANDOM_PAIRS);
        for (size_t i = 0; i < RANDOM_PAIRS; i++) {
            double x = narrowed(draw_between(-2, 2), precision),
                   y = narrowed(draw_between(-2, 2), precision);
            a[i] = span_point(i % 2 ? x : narrowed((i % 4 ? x : y) * y, precision));
            b[i] = span_point(y);
        }
        require_same_bits(precision, RANDOM_PAIRS, a, b);
    }
}

static span *converted(dinn_backend *backend, tensor_form form, size_t count, const span *values) {
    tensor_pool pool = {.backend = backend};
    tensor wide = pool_intervals(&pool, DINN_FLOAT64, 1, count, values);
    tensor narrow = pool_matrix(&pool, DINN_FLOAT32, form, 1, count);
    backend->ops->convert(backend, narrow, form == FORM_REAL ? tensor_plane(wide, 0) : wide);
    span *result = NEW(span, count);
    REQUIRE_OK(pool_read(&pool, result, narrow));
    pool_free(&pool);
    return result;
}

// Float32 numbers, the ties between them, and the float64 numbers next to each.
static void conversions_keep_subnormals_and_round_as_the_processor_does(void **state) {
    double edges[MOST_EDGES];
    size_t count = 0, listed = list_edges(edges, DINN_FLOAT32);
    span *values = NEW(span, 6 * listed);
    for (size_t i = 0; i < listed; i++) {
        double gap = fmax(ldexp(FLT_EPSILON, ilogb(edges[i] ? edges[i] : FLT_MIN)), FLT_TRUE_MIN);
        for (size_t tie = 0; tie < 2; tie++) {
            double x = edges[i] + (double)tie * copysign(gap / 2, edges[i]);
            values[count++] = span_point(nextafter(x, -INFINITY));
            values[count++] = span_point(x);
            values[count++] = span_point(nextafter(x, INFINITY));
        }
    }
    for (tensor_form form = FORM_REAL; form <= FORM_ENDS; form++)
        assert_memory_equal(converted(backends[0], form, count, values),
                            converted(reference, form, count, values), count * sizeof(span));
}

// The reference shares this code, so the answer is given here.
static void a_subnormal_midpoint_is_not_lost(void **state) {
    FOR_EACH_PRECISION (precision) {
        double tiny = number_formats[precision].normal / 4;
        tensor_pool pool = {.backend = backends[0]};
        tensor ends = pool_intervals(&pool, precision, 1, 1, &(span){-tiny, 0}), ball = ends;
        ball.form = FORM_BALL;
        span found;
        RUN_MAP(backends[0], MAP_COPY, {ends}, {ball});
        REQUIRE_OK(pool_read(&pool, &found, ends));
        assert_true(holds(found, -tiny));
        pool_free(&pool);
    }
}

// Otherwise the runs that ask PoCL to flush would show nothing.
static void the_device_flushes_when_told_to(void **state) {
    if (!getenv("POCL_EXTRA_BUILD_FLAGS"))
        skip();
    FOR_EACH_PRECISION (precision) {
        double normal = number_formats[precision].normal;
        tensor_pool pool = {.backend = backends[0]};
        span terms[] = {span_point(1.5 * normal), span_point(-normal)}, sum;
        tensor both = tensor_plane(pool_intervals(&pool, precision, 2, 1, terms), 0);
        tensor first = tensor_first_rows(both, 1);
        RUN_MAP(backends[0], MAP_PLAIN_ADD, {first}, {first, tensor_slice(both, ROW, 1, 1)});
        REQUIRE_OK(pool_read(&pool, &sum, first));
        assert_true(sum.lower == 0);
        pool_free(&pool);
    }
}

int main(void) {
    RUN_TESTS(TEST(every_pair_of_edges), TEST(random_pairs),
              TEST(conversions_keep_subnormals_and_round_as_the_processor_does),
              TEST(a_subnormal_midpoint_is_not_lost), TEST(the_device_flushes_when_told_to));
}
