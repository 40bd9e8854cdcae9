// Every operation of every backend against the reference, on strided views of every form. Results
// sit inside larger matrices whose other elements must not change.
#include <string.h>

#include "model/activation.h"
#include "support.h"

enum { BORDER = 2 };
constexpr double SENTINEL = 12345.0;

typedef enum { DENSE, PADDED, TRANSPOSED, SPREAD, LAYOUTS } layout;

typedef struct {
    size_t batches, rows, columns;
    tensor_form form;
    layout layout;
    span *values;
} operand;

typedef struct {
    tensor view, whole;
} placed;

static size_t size_of(operand o) { return o.batches * o.rows * o.columns; }

static operand draw_operand(size_t batches, size_t rows, size_t columns, tensor_form form) {
    operand o = {batches, rows, columns, form, draw_below(LAYOUTS), nullptr};
    o.values = NEW(span, size_of(o));
    for (size_t i = 0; i < size_of(o); i++) {
        double mid = (float)draw_between(-0.9, 0.9);
        o.values[i] = (span){mid, form == FORM_REAL ? mid : (float)(mid + draw_between(0, 0.05))};
    }
    return o;
}

static tensor_form draw_interval_form(void) { return draw_below(3) ? FORM_ENDS : FORM_BALL; }

static placed place(tensor_pool *pool, dinn_precision precision, operand o) {
    size_t gap = o.layout == DENSE ? 0 : 3, step = o.layout == SPREAD ? 2 : 1;
    size_t line = (o.layout == TRANSPOSED ? o.rows : o.columns) * step + gap;
    size_t matrix = line * (o.layout == TRANSPOSED ? o.columns : o.rows) + gap;
    size_t count = matrix * o.batches + 2 * (size_t)BORDER;
    span *sentinels = NEW(span, count);
    for (size_t i = 0; i < count; i++)
        sentinels[i] = span_point(SENTINEL);
    placed p = {.whole = pool_matrix(pool, precision, o.form, 1, count)};
    p.view = tensor_matrix(p.whole, BORDER, o.rows, o.columns);
    p.view.shape[BATCH] = o.batches;
    p.view.stride[BATCH] = matrix;
    p.view.stride[ROW] = o.layout == TRANSPOSED ? 1 : line;
    p.view.stride[COLUMN] = o.layout == TRANSPOSED ? line : step;
    pool_write(pool, p.whole, sentinels);
    REQUIRE_OK(pool_write(pool, p.view, o.values));
    return p;
}

static span *collect(tensor_pool *pool, placed p) {
    span *values = NEW(span, tensor_count(p.view)), *whole = NEW(span, tensor_count(p.whole));
    pool_read(pool, values, p.view);
    REQUIRE_OK(pool_read(pool, whole, p.whole));
    size_t untouched = 0;
    for (size_t i = 0; i < tensor_count(p.whole); i++)
        untouched += whole[i].lower == SENTINEL && whole[i].upper == SENTINEL;
    assert_int_equal(untouched, tensor_count(p.whole) - tensor_count(p.view));
    return values;
}

// Each end must be within `tolerance` of its size, plus `share` of the interval's width.
static void compare(const span *result, const span *wanted, size_t count, double tolerance,
                    double share, const char *what, const dinn_backend *backend) {
    for (size_t i = 0; i < count; i++) {
        span r = result[i], w = wanted[i];
        double limit = tolerance * (1 + fmax(-w.lower, w.upper)) + share * width_of(w);
        REQUIRE((r.lower == w.lower || fabs(r.lower - w.lower) <= limit) &&
                    (r.upper == w.upper || fabs(r.upper - w.upper) <= limit),
                "%s on %s, element %zu: [%a, %a], but the reference has [%a, %a]", what,
                backend->info.variant, i, r.lower, r.upper, w.lower, w.upper);
    }
}

typedef struct {
    map_id id;
    operand out[MAP_MOST_OUTPUTS], in[MAP_MOST_INPUTS], constants;
} map_case;

static void run_map(span **results, dinn_backend *backend, dinn_precision precision,
                    const map_case *c) {
    tensor_pool pool = {.backend = backend};
    map_signature s = map_signatures[c->id];
    map_call call = {.id = c->id, .constants = place(&pool, precision, c->constants).view};
    placed out[MAP_MOST_OUTPUTS];
    for (int i = 0; i < s.outputs; i++) {
        out[i] = place(&pool, precision, c->out[i]);
        call.out[i] = out[i].view;
    }
    for (int i = 0; i < s.inputs; i++)
        call.in[i] = tensor_broadcast(place(&pool, precision, c->in[i]).view, call.out[0]);
    backend->ops->map(backend, &call);
    for (int i = 0; i < s.outputs; i++)
        results[i] = collect(&pool, out[i]);
    pool_free(&pool);
}

static map_case draw_map_case(map_id id, size_t batches, size_t rows, size_t columns) {
    bool plain = map_signatures[id].arithmetic == PLAIN;
    map_case c = {.id = id, .constants = draw_operand(1, 1, K_COUNT, FORM_ENDS)};
    for (size_t i = 0; i < K_COUNT; i++)
        c.constants.values[i] = i == K_FROZEN ? span_point(0) : span_near(draw_between(0.1, 0.9));
    for (size_t i = 0; i < MAP_MOST_OUTPUTS; i++)
        c.out[i] = draw_operand(batches, rows, columns, plain ? FORM_REAL : draw_interval_form());
    for (size_t i = 0; i < MAP_MOST_INPUTS; i++) {
        size_t repeat = draw_below(8);
        c.in[i] = draw_operand(batches, repeat == 0 ? 1 : rows, repeat == 1 ? 1 : columns,
                               plain || draw_below(4) == 0 ? FORM_REAL : draw_interval_form());
    }
    for (size_t i = 0; i < size_of(c.in[3]); i++) // Adam's v
        c.in[3].values[i] = span_point(fabs(c.in[3].values[i].lower));
    return c;
}

// A smooth activation's chord divides a difference of its values by as little as 1/8.
static double amplification(map_id id) {
    for (activation_id a = 0; a < ACTIVATION_COUNT; a++) {
        if (id == activations[a].chord && activations[a].absolute_error)
            return 8;
    }
    return 1;
}

// With a fused multiply-add, a rigorous map matches the reference bit for bit.
static void maps_agree(void **state) {
    static const size_t shapes[][3] = {{1, 1, 1}, {2, 3, 21}, {1, 37, 301}};
    for (size_t trial = 0; trial < 2 * COUNT_OF(shapes) * MAP_COUNT; trial++) {
        const size_t *shape = shapes[trial / 2 % COUNT_OF(shapes)];
        dinn_precision precision = trial % 2;
        map_case c = draw_map_case(trial / 2 / COUNT_OF(shapes), shape[0], shape[1], shape[2]);
        map_signature s = map_signatures[c.id];
        span *wanted[MAP_MOST_OUTPUTS] = {0}, *results[MAP_MOST_OUTPUTS] = {0};
        const char *what = arena_print(&test_memory, "map %d", c.id);
        run_map(wanted, reference, precision, &c);
        FOR_EACH_BACKEND (backend) {
            bool same = s.arithmetic == RIGOROUS && strcmp(backend->info.variant, "portable") != 0;
            run_map(results, backend, precision, &c);
            for (int i = 0; i < MAP_MOST_OUTPUTS && results[i] && wanted[i]; i++)
                compare(results[i], wanted[i], size_of(c.out[i]),
                        same ? 0 : 32 * amplification(c.id) * number_formats[precision].roundoff, 0,
                        what, backend);
        }
        arena_free(&test_memory);
    }
}

typedef struct {
    operand out, a, b, addend;
    size_t adds; // nothing, the addend, or `out` itself
    dinn_product kind;
} product_case;

static span *run_product(dinn_backend *backend, dinn_precision precision, const product_case *c) {
    tensor_pool pool = {.backend = backend};
    placed out = place(&pool, precision, c->out);
    tensor addends[] = {
        {0}, tensor_broadcast(place(&pool, precision, c->addend).view, out.view), out.view};
    RUN_PRODUCT(backend, out.view, place(&pool, precision, c->a).view,
                place(&pool, precision, c->b).view, addends[c->adds], c->kind);
    span *result = collect(&pool, out);
    pool_free(&pool);
    return result;
}

static product_case draw_product_case(size_t batches, size_t m, size_t k, size_t n, size_t style) {
    tensor_form forms[4];
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        forms[i] = style == 0 || (i > 0 && draw_below(4) == 0) ? FORM_REAL : draw_interval_form();
    return (product_case){draw_operand(batches, m, n, forms[0]),
                          draw_operand(batches, m, k, forms[1]),
                          draw_operand(batches, k, n, forms[2]),
                          draw_operand(1, 1, n, forms[3]),
                          draw_below(3),
                          style == 1 ? DINN_PRODUCT_EXACT : DINN_PRODUCT_FAST};
}

static void check_product(product_case c, dinn_precision precision) {
    span *wanted = run_product(reference, precision, &c);
    double k = (double)c.a.columns,
           tolerance = (k + 4) * (k / 4 + 4) * number_formats[precision].roundoff;
    FOR_EACH_BACKEND (backend) {
        if (backend != reference)
            compare(run_product(backend, precision, &c), wanted, size_of(c.out), tolerance, 0.009,
                    "a product", backend);
    }
    arena_free(&test_memory);
}

static void products_agree(void **state) {
    for (size_t trial = 0; trial < 240; trial++) {
        size_t batches = 1 + draw_below(2), m = 1 + draw_below(40), n = 1 + draw_below(80);
        size_t k = 1 + draw_below(trial % 7 ? 40 : 600);
        check_product(draw_product_case(batches, m, k, n, trial % 3), trial / 3 % 2);
    }
}

static void products_beyond_one_block_agree(void **state) {
    check_product(draw_product_case(1, 2700, 512, 2, 2), DINN_FLOAT64);
    check_product(draw_product_case(1, 9, 520, 600, 2), DINN_FLOAT32);
    check_product(draw_product_case(2, 17, 4200, 20, 2), DINN_FLOAT32);
}

static void require_same_for_any_threads(const product_case *c, dinn_precision precision) {
    FOR_EACH_BACKEND (backend) {
        bool threaded = backend->ops == &cpu_backend;
        span *wanted = !threaded ? nullptr : run_product(backend, precision, c);
        for (int threads = 1; wanted && threads < 17; threads *= 2) {
            dinn_backend *other;
            REQUIRE_OK(
                dinn_backend_open(&other, &(dinn_backend_options){backend->info.name,
                                                                  backend->info.variant, threads}));
            assert_memory_equal(run_product(other, precision, c), wanted,
                                size_of(c->out) * sizeof(span));
            dinn_backend_close(other);
            assert_true(is_in_caller_mode(0));
        }
    }
}

static void results_do_not_depend_on_the_thread_count(void **state) {
    for (size_t style = 0; style < 3; style++) {
        product_case c = draw_product_case(1, 101, 530, 203, style);
        require_same_for_any_threads(&c, DINN_FLOAT32);
    }
}

// A thread passes over zeros only if it has many rows. The first row's sums are zeros with a sign.
static void passing_over_zeros_changes_no_bit(void **state) {
    enum { ROWS = 101, TERMS = 300, COLUMNS = 203 };
    for (size_t trial = 0; trial < 8; trial++) {
        dinn_precision precision = trial % 2;
        product_case c = draw_product_case(1, ROWS, TERMS, COLUMNS, trial & 2);
        for (size_t i = 0; i < size_of(c.a); i++)
            c.a.values[i] = i < TERMS || draw_below(5) < 3 ? span_point(0) : c.a.values[i];
        if (trial < 4) {
            check_product(c, precision);
            continue;
        }
        c.adds = 0;
        c.out.layout = DENSE;
        c.a.values[0] = c.a.values[TERMS / 2] = span_point(-number_formats[precision].normal);
        for (size_t term = 0; term < TERMS; term++)
            c.b.values[term * COLUMNS] = span_point(0x1p-60);
        c.b.values[COLUMNS / 2] = span_point(INFINITY);
        require_same_for_any_threads(&c, precision);
    }
}

// Whole numbers keep every sum exact, so the answer needs no backend.
static operand draw_whole_operand(size_t batches, size_t rows, size_t columns, tensor_form form) {
    operand o = draw_operand(batches, rows, columns, form);
    for (size_t i = 0; i < size_of(o); i++) {
        double lower = (double)draw_below(9) - 4;
        o.values[i] = (span){lower, form == FORM_REAL ? lower : lower + (double)draw_below(3)};
    }
    return o;
}

static void reductions_sum_along_each_axis(void **state) {
    for (size_t trial = 0; trial < 36; trial++) {
        int axis = (int)(trial % AXES);
        tensor_form form = trial / AXES % 3;
        size_t shape[AXES] = {3, 23, 290}, inner = axis == BATCH ? 23 * 290 : axis == ROW ? 290 : 1;
        operand in = draw_whole_operand(shape[BATCH], shape[ROW], shape[COLUMN], form);
        size_t length = shape[axis];
        shape[axis] = 1;
        operand out = draw_operand(shape[BATCH], shape[ROW], shape[COLUMN], form);
        span *wanted = NEW(span, size_of(out));
        for (size_t i = 0; i < size_of(in); i++) {
            span *sum = &wanted[i / (inner * length) * inner + i % inner];
            *sum = span_add(*sum, in.values[i]);
        }
        FOR_EACH_BACKEND (backend) {
            tensor_pool pool = {.backend = backend};
            placed sums = place(&pool, trial % 2, out);
            backend->ops->reduce(backend, sums.view, place(&pool, trial % 2, in).view, axis,
                                 form == FORM_REAL ? MAP_PLAIN_ADD : MAP_ADD);
            compare(collect(&pool, sums), wanted, size_of(out), 0, 0, "a sum", backend);
            pool_free(&pool);
        }
    }
}

static void gather_picks_rows_and_scatter_adds_them_back(void **state) {
    enum { ROWS = 4, PICKS = 5, COLUMNS = 19 };
    span picks[PICKS] = {{2, 2}, {-1, -1}, {0, 0}, {2, 2}, {3, 3}};
    const double copies[ROWS] = {2, 1, 3, 2};
    for (size_t trial = 0; trial < 24; trial++) {
        operand source = draw_whole_operand(1, ROWS, COLUMNS, trial % 3);
        operand out = draw_operand(1, PICKS, COLUMNS, source.form);
        span picked[PICKS * COLUMNS] = {0}, summed[ROWS * COLUMNS];
        for (size_t i = 0; i < COUNT_OF(picked); i++) {
            if (picks[i / COLUMNS].lower >= 0)
                picked[i] = source.values[(size_t)picks[i / COLUMNS].lower * COLUMNS + i % COLUMNS];
        }
        for (size_t i = 0; i < COUNT_OF(summed); i++)
            summed[i] = span_mul(source.values[i], span_point(copies[i / COLUMNS]));
        FOR_EACH_BACKEND (backend) {
            tensor_pool pool = {.backend = backend};
            tensor index =
                place(&pool, DINN_FLOAT64, (operand){1, 1, PICKS, FORM_REAL, DENSE, picks}).view;
            placed rows = place(&pool, trial % 2, source), batch = place(&pool, trial % 2, out);
            backend->ops->gather(backend, batch.view, rows.view, index);
            compare(collect(&pool, batch), picked, COUNT_OF(picked), 0, 0, "gather", backend);
            backend->ops->scatter(backend, rows.view, batch.view, index);
            compare(collect(&pool, rows), summed, COUNT_OF(summed), 0, 0, "scatter", backend);
            pool_free(&pool);
        }
    }
}

// Faults that a device could have: no directed rounding, or a product that ignores its own.
static void map_to_nearest(dinn_backend *backend, const map_call *call) {
    map_call changed = *call;
    changed.id = call->id == MAP_ADD ? MAP_PLAIN_ADD : call->id;
    reference_backend.map(backend, &changed);
    reference_backend.map(backend,
                          &(map_call){MAP_COPY, {call->out[0]}, {tensor_plane(call->out[0], 0)}});
}

static void product_of_ends(dinn_backend *backend, const product_call *call) {
    for (size_t p = 0; p < 2; p++)
        reference_backend.product(backend, &(product_call){tensor_plane(call->out, p),
                                                           tensor_plane(call->a, p),
                                                           tensor_plane(call->b, p)});
}

static void the_self_test_refuses_wrong_arithmetic(void **state) {
    backend_ops broken[] = {reference_backend, reference_backend};
    broken[0].map = map_to_nearest;
    broken[1].product = product_of_ends;
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        assert_int_equal(backend_self_test(&(dinn_backend){&broken[i], reference->info}),
                         DINN_FAILED);
        assert_non_null(strstr(dinn_last_error(), i ? "a product" : "a sum"));
    }
}

int main(void) {
    RUN_TESTS(TEST(maps_agree), TEST(products_agree), TEST(products_beyond_one_block_agree),
              TEST(results_do_not_depend_on_the_thread_count),
              TEST(passing_over_zeros_changes_no_bit), TEST(reductions_sum_along_each_axis),
              TEST(gather_picks_rows_and_scatter_adds_them_back),
              TEST(the_self_test_refuses_wrong_arithmetic));
}
